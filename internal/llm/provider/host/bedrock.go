package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/secret"
)

// setUpBedrock points h at a region's runtime. With no Bedrock key, it uses AWS's default credentials.
func (h *Host) setUpBedrock() error {
	ctx, cancel := context.WithTimeout(context.Background(), credentialTimeout)
	defer cancel()
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(h.endpoint.Region))
	if err != nil {
		return credentialsProblem("AWS's settings cannot be read", err, "check AWS_PROFILE and the files in ~/.aws")
	}
	if h.BaseURL == "" && settings.BaseEndpoint != nil {
		h.BaseURL = strings.TrimRight(*settings.BaseEndpoint, "/")
	}
	// The region is part of the usual address, and of every signature.
	if h.BaseURL == "" || !h.authenticated {
		if settings.Region == "" {
			return problem.New(`AWS_REGION is not set, and provider "bedrock" needs a region`, "export it, such as us-east-1")
		}
		if err := h.checkLocation("AWS_REGION", settings.Region, "us-east-1"); err != nil {
			return err
		}
	}
	if h.BaseURL == "" {
		h.BaseURL = "https://bedrock-runtime." + settings.Region + ".amazonaws.com"
	}
	if h.endpoint.API != llm.Converse {
		h.BaseURL += "/openai/v1"
	}
	if h.authenticated {
		return nil
	}
	h.CredentialFix = "check that your AWS identity may call bedrock:InvokeModel on this model in " + settings.Region
	s := &awsSigner{next: h.Transport, settings: settings, signer: v4.NewSigner(), secrets: &h.Secrets}
	h.Transport = s
	_, err = s.credentials(ctx)
	return err
}

// awsSigner is a transport that signs each request with Signature Version 4.
type awsSigner struct {
	next     http.RoundTripper
	settings aws.Config
	signer   *v4.Signer
	secrets  *secret.Set
}

// credentials returns the current credentials, which AWS's library caches and renews.
func (s *awsSigner) credentials(ctx context.Context) (aws.Credentials, error) {
	credentials, err := s.settings.Credentials.Retrieve(ctx)
	if err != nil {
		return credentials, credentialsProblem("AWS_BEARER_TOKEN_BEDROCK is not set, and AWS's usual credentials were not found", err,
			"export AWS_BEARER_TOKEN_BEDROCK, or log in with aws sso login or aws configure")
	}
	s.secrets.AddToken(credentials.SecretAccessKey)
	s.secrets.AddToken(credentials.SessionToken)
	return credentials, nil
}

// RoundTrip signs the request and sends it.
func (s *awsSigner) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	credentials, err := s.credentials(ctx)
	if err != nil {
		return nil, err
	}
	body, err := request.GetBody()
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, body); err != nil {
		return nil, err
	}
	request = request.Clone(ctx)
	err = s.signer.SignHTTP(ctx, credentials, request, hex.EncodeToString(digest.Sum(nil)), "bedrock", s.settings.Region, time.Now())
	if err != nil {
		return nil, err
	}
	return s.next.RoundTrip(request)
}
