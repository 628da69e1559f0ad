// Package code runs generated code against a case's tests.
//
// A program passes only if its tests provably ran to the end: a harness for each language reports the outcome after a random
// marker that the program is not given. Anything that the program does wrong is a failed sample with a reason. Anything
// wrong with the sandbox or the interpreter is an error. Package sandbox does the confinement.
package code

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/sandbox"
)

type options struct {
	Language    string        `json:"language" enum:"python,javascript,go" doc:"The language of the output and the tests. Default: python."`
	Program     *eval.Source  `json:"program" doc:"A template of the whole program, which can use the case's fields, \"output\" and \"code\". Default: the output's code followed by the case's \"test\"."` //nolint:lll
	K           []int         `json:"k" doc:"The values of K for which pass_at_K is reported. Default: each of 1 to 5, 10, 20, 50 and 100 that the number of repeats allows."`                              //nolint:lll
	Timeout     eval.Duration `json:"timeout" doc:"How long one program may run, not counting the sandbox's start-up or Go's compilation. Default: 10s."`                                                   //nolint:lll
	MemoryMB    int           `json:"memory_mb" min:"64" max:"1048576" doc:"The memory, in MiB, that all of a program's processes may use together. Default: 1024."`                                        //nolint:lll
	Processes   int           `json:"max_processes" min:"1" doc:"How many processes and threads a program may have at once. Default: 64."`
	Sandbox     string        `json:"sandbox" enum:"auto,bubblewrap,docker,podman,none" doc:"Chooses how programs are confined. \"auto\" takes the first of bubblewrap, Docker and Podman that works, and \"none\" runs programs with all your rights. Default: auto."` //nolint:lll
	Interpreter string        `json:"interpreter" doc:"The program that runs the code, such as .venv/bin/python. Default: python3, node or go from PATH."`                                                                                                              //nolint:lll
	Mounts      []string      `json:"mounts" doc:"Lists more paths that programs may read under bubblewrap, relative to the suite's folder."`                                                                                                                           //nolint:lll
	Image       string        `json:"image" doc:"The container image for Docker or Podman. Default: python:3.13-slim, node:24-slim or golang:1.26."`                                                                                                                    //nolint:lll
}

// Types lists the metrics of this family.
func Types() []metric.Type {
	limits := sandbox.DefaultLimits()
	t := metric.Define("code_tests", "Runs the output's code with the case's tests in a sandbox, and reports pass rates.", options{
		Language: "python", Sandbox: string(sandbox.Auto),
		Timeout: eval.Duration(limits.Time), MemoryMB: int(limits.MemoryBytes >> 20), Processes: limits.Processes,
	}, newCodeTests)
	t.RunsCode = true
	return []metric.Type{t}
}
