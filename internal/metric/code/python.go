package code

import (
	"context"
	_ "embed"
	"regexp"
	"runtime"
	"strings"

	"github.com/assay/assay/internal/sandbox"
)

//go:embed harness/python.py
var pythonHarness string

// pythonProbe lists folders inside each prefix. It never lists the prefix itself, which may be a home folder or a project
// that is its own virtual environment, and must stay hidden.
const pythonProbe = `import json, os, sys
prefixes = sys.base_prefix, sys.prefix
print(json.dumps([sys.executable] + [os.path.join(p, n) for p in prefixes for n in ("lib", "lib64", "pyvenv.cfg")]))`

const parsePythonTests = `for index, test in enumerate(%s):
    try:
        compile(test, "test", "exec")
    except SyntaxError as error:
        report = f"<{index}>{error.msg[:150]}, at its line {error.lineno}</>"
        raise AssertionError(report)
`

func python() language {
	lang := language{
		name: "Python", interpreter: "python3", image: "docker.io/library/python:3.13-slim",
		fenceTags:  []string{"python", "python3", "py"},
		definition: regexp.MustCompile(`(?m)^((async )?def \w+\(|class \w+[:(])`),
		emptyTest:  program{test: "assert True"},
		validate:   validatePython,
		parseTests: parsePythonTests,
		open: func(ctx context.Context, box *sandbox.Sandbox, s runnerConfig) (runner, error) {
			r := &interpreterRunner{
				box: box, args: []string{"-s", "-B", "-c", pythonHarness},
				jobFor: pythonJob, explain: linesContaining("Fatal Python error"),
				// A fixed seed keeps the order of sets, and so the outcome, the same in every run.
				env: []string{"PYTHONHASHSEED=0", "PYTHONUTF8=1", "OMP_NUM_THREADS=1"},
			}
			return r, r.locate(ctx, s, "-I", "-c", pythonProbe)
		},
	}
	if runtime.GOOS == "windows" {
		lang.interpreter = "python"
	}
	return lang
}

func validatePython(p program) (cause, fix string) {
	if strings.Contains("\n"+p.test, "\ndef check(") && p.countMentions("check") == 1 && p.entryPoint == "" {
		return "defines check and never calls it", "call it at the end of the test, or name the function to check in the field entry_point"
	}
	return "", ""
}

func pythonJob(p program) map[string]any {
	source := p.fullSource
	if !p.custom {
		source = strings.TrimRight(p.code, "\r\n") + "\n\n" + p.test
	}
	// If a template has changed the text of the tests, the whole program counts as test code.
	testLine := 1
	if at := strings.LastIndex(source, strings.TrimSpace(p.test)); at >= 0 && p.test != "" {
		testLine += strings.Count(source[:at], "\n")
	}
	return map[string]any{"source": source, "test": p.test, "test_line": testLine, "entry_point": p.entryPoint}
}
