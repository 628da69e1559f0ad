package e2e

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

func guides(t *testing.T) map[string]string {
	return projectFiles(t, "docs/getting-started.md", "docs/guides/*.md")
}

// TestGuides follows each guide from top to bottom in an empty folder, as scriptOf describes.
func TestGuides(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, page := range guides(t) {
		script := scriptOf(page)
		if !scripted.MatchString(script) || !strings.Contains(script, "\nprints ") {
			t.Errorf("%s needs an example that runs, and some of its output", name)
		}
		testkit.Write(t, dir, strings.TrimSuffix(path.Base(name), ".md")+".txtar", script)
	}
	runScripts(t, dir)
}

var (
	// guideStep is a hidden line for the script, or a fenced block with the paragraph's last words before it.
	guideStep = regexp.MustCompile("(?ms)^<!-- test: (.*?) -->$|(?:`([^`\\s]+)`:\n\n)?^```(\\w*)\n(.*?)^```$")
	exitNote  = regexp.MustCompile(`# exits (\d+)`)
)

// scriptOf turns a guide into a script for runScripts:
//
//   - A block that follows a file's name and a colon, as in "Save this as `suite.yaml`:", is written to that file.
//   - Each assay command of an sh block is run. It must exit 0, or as its comment "# exits N" says. A server is left running.
//   - Each line of a text block must be in the last command's output.
//   - "<!-- test: LINE -->" is a line of the script that readers do not see. "<!-- test: skip -->" leaves out the next block.
func scriptOf(page string) string {
	var script, files strings.Builder
	skip := false
	for i, step := range guideStep.FindAllStringSubmatch(page, -1) {
		hidden, file, language, block := step[1], step[2], step[3], step[4]
		switch {
		case hidden == "skip" || skip:
			skip = hidden == "skip"
		case hidden != "":
			fmt.Fprintln(&script, hidden)
		case language == "sh":
			for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
				script.WriteString(scriptCommand(line))
			}
		case language == "text":
			for line := range strings.Lines(block) {
				if line = strings.TrimSpace(line); line != "" {
					fmt.Fprintf(&script, "prints '%s'\n", strings.ReplaceAll(line, "'", "''"))
				}
			}
		case path.Ext(file) != "":
			fmt.Fprintf(&script, "mkdir %s\ncp .blocks/%d %s\n", path.Dir(file), i, file)
			fmt.Fprintf(&files, "-- .blocks/%d --\n%s", i, block)
		}
	}
	return script.String() + files.String()
}

// scriptCommand returns the script's line for a line of shell, or "" if that does not run assay.
func scriptCommand(line string) string {
	found := arguments(documented, line)
	if len(found) == 0 {
		return ""
	}
	args := onTestAddress(found[0])
	if strings.HasPrefix(args, "serve") || strings.HasPrefix(args, "worker") {
		return "exec assay " + args + " &\n"
	}
	code := append(exitNote.FindStringSubmatch(line), "", "")[1]
	return fmt.Sprintf("exits %s %s\n", cmp.Or(code, "0"), args)
}

// onTestAddress moves a command from the server's default address to the script's own.
func onTestAddress(args string) string {
	if strings.HasPrefix(args, "serve") && !strings.Contains(args, "--listen") {
		args += " --listen $ADDRESS"
	}
	return strings.ReplaceAll(args, "127.0.0.1:8470", "$ADDRESS")
}
