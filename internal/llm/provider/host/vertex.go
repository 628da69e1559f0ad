package host

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

// setUpVertex points h at a publisher's models in a project. With no key, it uses Google's default credentials.
func (h *Host) setUpVertex() error {
	project := cmp.Or(h.endpoint.Project, getenv("GOOGLE_CLOUD_PROJECT"))
	location := cmp.Or(h.endpoint.Region, getenv("GOOGLE_CLOUD_LOCATION"), "global")
	if err := h.checkLocation("GOOGLE_CLOUD_LOCATION", location, "us-central1, us, eu or global"); err != nil {
		return err
	}
	if !h.authenticated {
		credentialsProject, err := h.useDefaultCredentials()
		if err != nil {
			return err
		}
		project = cmp.Or(project, credentialsProject)
	}
	h.BaseURL = withVersion(cmp.Or(h.BaseURL, vertexAddress(location)), "v1")
	switch {
	case project != "":
		h.BaseURL += "/projects/" + url.PathEscape(project) + "/locations/" + location
	case h.Header.Get("X-Goog-Api-Key") == "": // a key belongs to one project, so that need not be named
		return problem.New(`GOOGLE_CLOUD_PROJECT is not set, and provider "vertex" needs a project`, "export the project's id in it")
	}
	if h.endpoint.API == llm.Anthropic {
		h.BaseURL += "/publishers/anthropic"
	} else {
		h.BaseURL += "/publishers/google"
	}
	return nil
}

func vertexAddress(location string) string {
	switch location {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + location + ".rep.googleapis.com"
	}
	return "https://" + location + "-aiplatform.googleapis.com"
}

// useDefaultCredentials authenticates with Application Default Credentials, and returns the project that they name, if any.
func (h *Host) useDefaultCredentials() (project string, err error) {
	const fix = "log in with gcloud auth application-default login, or export GOOGLE_APPLICATION_CREDENTIALS"
	// The library keeps this context for every later renewal, so the time limit is the client's.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: credentialTimeout})
	credentials, err := google.FindDefaultCredentials(ctx, googleScope)
	if err != nil {
		return "", credentialsProblem("Google's default credentials were not found", err, fix)
	}
	quotaProject := cmp.Or(getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), gjson.GetBytes(credentials.JSON, "quota_project_id").Str)
	if quotaProject != "" {
		h.Header.Set("X-Goog-User-Project", quotaProject)
	}
	h.CredentialFix = "check that the project has the Vertex AI API enabled, and that your Google identity has the Vertex AI User role"
	return cmp.Or(credentials.ProjectID, quotaProject), h.useTokens(func(ctx context.Context) (string, error) {
		token, err := interrupt.Await(ctx, credentials.TokenSource.Token)
		if err != nil {
			return "", credentialsProblem("Google's default credentials gave no token", err, fix)
		}
		return token.AccessToken, nil
	})
}
