package e2e

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

// projectFiles returns the text of the project's files that match, by path.
func projectFiles(t testing.TB, patterns ...string) map[string]string {
	root, files := os.DirFS(testkit.Root()), map[string]string{}
	for _, pattern := range patterns {
		names, _ := fs.Glob(root, pattern)
		if len(names) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, name := range names {
			text, err := fs.ReadFile(root, name)
			if err != nil {
				t.Fatal(err)
			}
			files[name] = string(text)
		}
	}
	return files
}

func manual(t *testing.T) map[string]string {
	return projectFiles(t, "*.md", "docs/*.md", "docs/*/*.md", "examples/*/README.md")
}

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// Both capture a command's arguments, without the variables, redirection or comment around them.
	documented = regexp.MustCompile(`(?m)^ *(?:[A-Z_]+=\S+ )*(?:assay|go run \./cmd/assay) (.*?)(?: +[>#&|].*)?$`)
	scripted   = regexp.MustCompile(`(?m)^(?:\[\S+\] )*(?:exits \d+|(?:! )?exec assay) (.*?)(?: +&.*)?$`)
)

func arguments(command *regexp.Regexp, text string) (all []string) {
	for _, match := range command.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", ""), -1) {
		all = append(all, strings.Join(strings.Fields(strings.ReplaceAll(match[1], `"`, "'")), " "))
	}
	return all
}

func TestEveryCommandInTheDocsIsInAScript(t *testing.T) {
	t.Parallel()
	run, found := map[string]bool{}, 0
	for _, script := range projectFiles(t, "e2e/testdata/script/*.txtar") {
		for _, args := range arguments(scripted, script) {
			run[args] = true
		}
	}
	pages := guides(t)
	maps.Copy(pages, exampleGuides(t))
	for _, page := range pages {
		for _, args := range arguments(scripted, scriptOf(page)) {
			run[args] = true
		}
	}
	for name, page := range manual(t) {
		for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
			for _, args := range arguments(documented, block[1]) {
				if found++; !run[args] && !run[onTestAddress(args)] {
					t.Errorf("%s: no script runs: assay %s", name, args)
				}
			}
		}
	}
	if found == 0 {
		t.Error("the docs seem to have no command")
	}
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	link := regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	anchors := map[string]bool{}
	for name, page := range pages {
		for _, match := range heading.FindAllStringSubmatch(page, -1) {
			anchors[name+"#"+strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(match[1], "")), " ", "-")] = true
		}
	}
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			to := name
			if match[1] != "" {
				to = path.Join(path.Dir(name), match[1])
			}
			if _, err := os.Stat(testkit.Root(to)); err != nil || match[2] != "" && !anchors[to+match[2]] {
				t.Errorf("%s links to %s%s, which does not exist", name, to, match[2])
			}
		}
	}
}
