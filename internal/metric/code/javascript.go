package code

import (
	"context"
	_ "embed"
	"regexp"

	"github.com/assay/assay/internal/sandbox"
)

//go:embed harness/javascript.js
var javascriptHarness string

const javascriptProbe = `JSON.stringify([process.execPath, ...process.report.getReport().sharedObjects.filter(path.isAbsolute)])`

// parseJavaScriptTests skips a test that may be a module, since Node.js cannot parse one without running it.
const parseJavaScriptTests = `for (const [index, test] of %s.entries()) {
  let report;
  try {
    if (!/\b(import|export|await)\b/.test(test)) new (require("node:vm").Script)(test);
  } catch (error) {
    report = "<" + index + ">" + error.message.slice(0, 150) + "</>";
  }
  if (report) assert.fail(report);
}`

func javascript() language {
	imports := regexp.MustCompile(`(?m)^(import[ {*"']|export )`)
	tests := regexp.MustCompile(`(?m)^(?:(?:async )?function (test\w*|check)\(|const (test[A-Z_]\w*|check) = (?:async )?(?:\(|function))`)
	return language{
		name: "Node.js", interpreter: "node", image: "docker.io/library/node:24-slim",
		fenceTags: []string{"javascript", "js", "node", "mjs", "cjs"},
		definition: regexp.MustCompile(`(?m)^(export (default )?)?((async )?function\*? ?\w+ ?\(|class \w+ (\{|extends)|` +
			`(const|let|var) \w+ = (async )?(function|(\(.*\)|\w+) =>))`),
		emptyTest:  program{test: "assert(true)"},
		parseTests: parseJavaScriptTests,
		validate: func(p program) (cause, fix string) {
			for _, match := range tests.FindAllStringSubmatch(p.test, -1) {
				if name := match[1] + match[2]; p.countMentions(name) == 1 {
					return "defines " + name + " and never calls it", "call it at the end of the test"
				}
			}
			return "", ""
		},
		open: func(ctx context.Context, box *sandbox.Sandbox, s runnerConfig) (runner, error) {
			r := &interpreterRunner{
				box: box, args: []string{"-e", javascriptHarness}, explain: linesContaining("not ok ", "✖", "  error: ", "FATAL ERROR"),
				jobFor: func(p program) map[string]any {
					return map[string]any{"source": javascriptSource(p, imports.MatchString(p.test))}
				},
			}
			return r, r.locate(ctx, s, "-p", javascriptProbe)
		},
	}
}

// javascriptSource joins the output and its tests. Only the tests run as the main module. Unless they import something, they
// go in a block, so that they may declare a name that the output declares too.
func javascriptSource(p program, testImports bool) string {
	const becomeMain = ";globalThis.require.main = globalThis.module;"
	switch {
	case p.custom:
		return becomeMain + p.fullSource
	case testImports:
		return p.code + "\n" + becomeMain + p.test
	}
	return p.code + "\n" + becomeMain + "{" + p.test + "\n}"
}
