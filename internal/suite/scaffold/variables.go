package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/llm/catalog"
)

// variable is one entry of the workflow's env. Expression is the GitHub Actions expression that gives its value.
type variable struct{ Name, Expression string }

// cloudVariables are the variables that the cloud providers read in addition to their API keys.
var cloudVariables = []string{
	"AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
	"AZURE_OPENAI_ENDPOINT", "AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET",
	"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION",
}

// workflowVariables returns the variables that the workflow passes to assay. GitHub gives a step only the secrets that it names.
func workflowVariables(named []string) (all []variable) {
	add := func(source string, names ...string) {
		for _, name := range names {
			if !slices.ContainsFunc(all, func(v variable) bool { return strings.EqualFold(v.Name, name) }) {
				all = append(all, variable{name, fmt.Sprintf(source, name)})
			}
		}
	}
	add("secrets.%s", catalog.KeyVariables()...)
	add("secrets.%s", "HF_TOKEN", "SLACK_WEBHOOK_URL")
	// An earlier step, such as a cloud's login, may have set these, and not all of them are secret.
	add("env.%[1]s || secrets.%[1]s || vars.%[1]s", slices.Concat(cloudVariables, named)...)
	return all
}

// suiteVariables returns, sorted, the variables that a project's suites name. It reads
// them as plain YAML, since a suite need not be complete or valid yet.
func suiteVariables(dir string) (names []string) {
	configs := filepath.Join(dir, "evals", "configs")
	entries, _ := os.ReadDir(configs)
	for _, entry := range entries {
		if extension := filepath.Ext(entry.Name()); extension != ".yaml" && extension != ".yml" {
			continue
		}
		content, _ := os.ReadFile(filepath.Join(configs, entry.Name()))
		var suite any
		_ = yaml.Unmarshal(content, &suite)
		names = append(names, variablesIn("", suite)...)
	}
	slices.Sort(names)
	setByTheRunner := regexp.MustCompile(`^(GITHUB_\w*|RUNNER_\w*|HOME|PATH|PWD|USER|SHELL|TMPDIR|LANG|CI|INPUT_\w*)$`)
	return slices.DeleteFunc(slices.Compact(names), setByTheRunner.MatchString)
}

func variablesIn(key string, value any) (names []string) {
	// A ${NAME} in text for a model is not filled in, and the monitor does not run in CI.
	if slices.Contains([]string{"prompt", "system_prompt", "rubric", "description", "online"}, key) {
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			names = append(names, variablesIn(key, inner)...)
		}
	case []any:
		for _, inner := range value {
			names = append(names, variablesIn(key, inner)...)
		}
	case string:
		// A value that is not in capitals may be an API key that was pasted by mistake.
		if (key == "api_key_env" || key == "token_env") && regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`).MatchString(value) {
			return []string{value}
		}
		for _, match := range regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}`).FindAllStringSubmatch(value, -1) {
			names = append(names, match[1])
		}
	}
	return names
}
