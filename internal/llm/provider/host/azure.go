package host

import (
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

const azureScope = "https://ai.azure.com/.default"

// setUpAzure points h at a resource's v1 API or its Anthropic API. With no key, it uses Microsoft Entra ID.
func (h *Host) setUpAzure() error {
	if h.BaseURL == "" {
		return problem.New(`AZURE_OPENAI_ENDPOINT is not set, and provider "azure" reads its address from it`,
			"export it, such as https://RESOURCE.openai.azure.com")
	}
	resource := azureResource(h.BaseURL)
	// The portal shows the URL of a deployment under the older API, whose dated version the v1 API rejects.
	if strings.Contains(h.BaseURL, "/openai/") && strings.HasPrefix(h.Query, "api-version=20") {
		h.Query = ""
	}
	if h.BaseURL = resource + "/openai/v1"; h.endpoint.API == llm.Anthropic {
		const claudeHost = ".services.ai.azure.com"
		h.BaseURL = strings.NewReplacer(".openai.azure.com", claudeHost, ".cognitiveservices.azure.com", claudeHost).Replace(resource)
		h.BaseURL += "/anthropic/v1"
	}
	if h.authenticated {
		return nil
	}
	h.CredentialFix = "check that your Entra identity has a role on this resource, such as Cognitive Services OpenAI User"
	// With an authority of the user's own, there is no reason to ask Microsoft's public one about it.
	options := &azidentity.DefaultAzureCredentialOptions{DisableInstanceDiscovery: getenv("AZURE_AUTHORITY_HOST") != ""}
	credential, err := azidentity.NewDefaultAzureCredential(options)
	if err != nil {
		return entraProblem(err)
	}
	return h.useTokens(func(ctx context.Context) (string, error) {
		token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{azureScope}})
		if err != nil {
			return "", entraProblem(err)
		}
		return token.Token, nil
	})
}

// azureResource cuts from an address whatever the portal shows after the resource.
func azureResource(address string) string {
	address += "/"
	for _, api := range [...]string{"/openai/", "/anthropic/", "/api/projects/"} {
		// A host may itself be called openai.
		if i := strings.LastIndex(address, api); i > len("https:/") {
			address = address[:i+1]
		}
	}
	return strings.TrimSuffix(address, "/")
}

func entraProblem(err error) error {
	return credentialsProblem("AZURE_OPENAI_API_KEY is not set, and Microsoft Entra ID gave no token", err,
		"export AZURE_OPENAI_API_KEY, or log in with az login")
}
