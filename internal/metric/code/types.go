// Package code runs generated code against a case's tests.
//
// A program passes only on evidence that its tests ran to their end: a harness
// for each language reports the outcome under a random mark that the program is
// not given. Whatever the program does wrong is a failed case with a reason;
// whatever is wrong with the sandbox or the interpreter is an error. Confinement
// is left to package sandbox.
package code

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/sandbox"
)

type options struct {
	Language    string        `json:"language" enum:"python,javascript,go" doc:"The language of the output and the tests. Default: python."`
	Program     *eval.Source  `json:"program" doc:"A template of the whole program, over the case, output and code. Default: the output's code, then test."`
	K           []int         `json:"k" doc:"The K of each pass_at_K. Default: those of 1 to 5, 10, 20, 50 and 100 that the repeats allow."`
	Timeout     eval.Duration `json:"timeout" doc:"How long a program may run. Default: 10s."`
	MemoryMB    int           `json:"memory_mb" min:"64" max:"1048576" doc:"Memory for all of a program's processes, in MiB. Default: 1024."`
	Processes   int           `json:"max_processes" min:"1" doc:"Processes and threads at a time. Default: 64."`
	Sandbox     string        `json:"sandbox" enum:"auto,bubblewrap,docker,podman,none" doc:"How programs are confined. none runs them with all your rights. Default: auto."`
	Interpreter string        `json:"interpreter" doc:"The python, node or go to use. Default: the one on PATH."`
	Mounts      []string      `json:"mounts" doc:"More paths that programs may read under bubblewrap."`
	Image       string        `json:"image" doc:"The image for Docker or Podman. Default: the language's official one."`
}

// Types lists the metrics of this family.
func Types() []metric.Type {
	limits := sandbox.DefaultLimits()
	t := metric.Define("code_tests", "Runs the output with the case's tests in a sandbox.", options{
		Language: "python", Sandbox: string(sandbox.Auto),
		Timeout: eval.Duration(limits.Time), MemoryMB: int(limits.MemoryBytes >> 20), Processes: limits.Processes,
	}, newTests)
	t.RunsCode = true
	return []metric.Type{t}
}
