package subprocess

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
)

// Language is one that functions can be written in. Its value is its key in a suite.
type Language string

// The supported languages.
const (
	Python Language = "python"
	Node   Language = "node"
)

var (
	//go:embed shim/worker.py
	pythonShim string
	//go:embed shim/worker.cjs
	nodeShim string
)

// Function is the user's code: a name in a file, or the body of a function.
type Function struct {
	// File is an absolute path. With no Name, a Node file's default export is meant.
	File string `json:"file,omitempty"`
	Name string `json:"name,omitempty"`
	// Module is set for a Python function that is named by its module. It is imported from Root, where its File
	// is, or else from the installed packages.
	Module string `json:"module,omitempty"`
	Root   string `json:"root,omitempty"`
	// ProviderOptions, if set, makes the Node export a promptfoo provider: a class that is given these, an object, or its callApi.
	ProviderOptions map[string]any `json:"provider_options,omitempty"`
	// Code is an expression, or statements that return. Params names its arguments, or those that a file's function must take.
	Code   string   `json:"code,omitempty"`
	Params []string `json:"params,omitempty"`
}

// ParseReference reads a reference of the form "file:name". Its error is a problem.Problem.
func (l Language) ParseReference(reference string) (file, name string, err error) {
	file = reference
	// A colon before a path's separator belongs to a Windows drive.
	if i := strings.LastIndexByte(reference, ':'); i >= 0 && !strings.ContainsAny(reference[i:], `/\`) {
		file, name = reference[:i], strings.TrimSpace(reference[i+1:])
	}
	if file == "" || name == "" && l == Python {
		example := map[Language]string{Python: "app.py:answer", Node: "app.mjs:answer"}[l]
		return "", "", problem.New(fmt.Sprintf("%q does not name a file and a function", reference), "write it as "+example)
	}
	return file, name, nil
}

var moduleName = lazy.Regexp(`^[\pL_][\pL\pN_]*(\.[\pL_][\pL\pN_]*)*$`)

// Resolve finds the function that a reference names from dir: "file:name", or for Python also "package.module:name".
// Its error is a problem.Problem.
func (l Language) Resolve(reference, dir string) (Function, error) {
	file, name, err := l.ParseReference(reference)
	f := Function{File: ResolvePath(file, dir), Name: name}
	if l == Python && moduleName().MatchString(file) && !strings.HasSuffix(file, ".py") && !isFile(f.File) {
		f.Module = file
		f.File, f.Root = findModule(file, dir)
	}
	return f, err
}

// commandLine returns the command that starts an interpreter. Its error is a problem.Problem.
func (c Config) commandLine() ([]string, error) {
	names, shim := []string{"node"}, []string{"-e", nodeShim}
	if c.Language == Python {
		// With no bytecode written, an edit within the same second cannot go unseen.
		names, shim = []string{"python3", "python"}, []string{"-B", "-u", "-c", pythonShim}
		if runtime.GOOS == "windows" {
			names = []string{"python", "py"} // python3 is often the Store's placeholder
		}
		if python := projectPython(c.CodeDir, c.Dir); python != "" {
			names = []string{python}
		}
	}
	if c.Interpreter != "" {
		words := SplitInterpreter(c.Interpreter, c.Dir)
		names, shim = words[:1], slices.Concat(words[1:], shim)
	}
	for _, name := range names {
		if path, err := FindProgram(name, c.Dir); err == nil {
			return append([]string{path}, shim...), nil
		}
	}
	return nil, problem.AtKey("interpreter", fmt.Sprintf("the interpreter %q was not found", names[0]),
		`install it, or give its path as "interpreter"`)
}

// SplitInterpreter splits an interpreter into its program and arguments, as a shell would. A program's path may have spaces without quotes.
func SplitInterpreter(interpreter, dir string) []string {
	if _, err := FindProgram(interpreter, dir); err != nil {
		if words, err := shlex.Split(filepath.ToSlash(interpreter)); err == nil && len(words) > 0 {
			return words
		}
	}
	return []string{interpreter}
}
