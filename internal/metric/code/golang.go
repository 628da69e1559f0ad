package code

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/sandbox"
)

func golang() language {
	return language{
		name: "Go", interpreter: "go", image: "docker.io/library/golang:1.26",
		fenceTags:  []string{"go", "golang"},
		definition: regexp.MustCompile(`(?m)^(func (\(.*\) )?\w+[(\[]|type \w+.* (struct|interface) ?\{)`),
		emptyTest:  program{test: "func TestNothing(*testing.T) {}"},
		validate:   validateGo,
		open:       openGo,
	}
}

// goRunner compiles, links and runs a program, each in a sandbox of its own.
//
// The compiled standard library comes from Go's build cache. Only the go command writes there. It runs outside the sandbox,
// and gets only package names from its own list. The compiler and linker see the cache read-only, and the program does not
// see it.
type goRunner struct {
	box          *sandbox.Sandbox
	command      string
	tools, cache string
	mounts       []string
	stdPackages  []string // the packages that a program may import

	mu       sync.Mutex
	archives map[string]string // by package, for those built so far
}

func openGo(ctx context.Context, box *sandbox.Sandbox, s runnerConfig) (runner, error) {
	r := &goRunner{box: box, command: s.interpreter, mounts: s.mounts, archives: map[string]string{}}
	folders, err := r.goCommand(ctx, "env", "GOTOOLDIR", "GOCACHE")
	if err != nil {
		return nil, err
	}
	if len(folders) != 2 {
		return nil, errors.New("it does not behave like the go command")
	}
	r.tools, r.cache = folders[0], folders[1]
	r.stdPackages, err = r.goCommand(ctx, "list", "std")
	r.stdPackages = slices.DeleteFunc(r.stdPackages, func(name string) bool {
		return strings.HasPrefix(name, "vendor/") || slices.Contains(strings.Split(name, "/"), "internal")
	})
	return r, err
}

// goCommand runs the go command, ignoring the user's modules and settings, and returns the lines that it prints.
func (r *goRunner) goCommand(ctx context.Context, args ...string) ([]string, error) {
	env := []string{
		"CGO_ENABLED=0", "GO111MODULE=off", "GOTOOLCHAIN=local", "GOENV=off", "GOFLAGS=", "GOOS=", "GOARCH=", "GOEXPERIMENT=",
		"GOCACHEPROG=",
	}
	printed, err := r.box.Prepare(ctx, env, append([]string{r.command}, args...)...)
	return strings.FieldsFunc(string(printed), func(c rune) bool { return c == '\n' || c == '\r' }), err
}

// importConfigs tells the compiler where a program's imports are, and the linker
// where all packages are. An import from outside the standard library is left for
// the compiler to refuse.
func (r *goRunner) importConfigs(ctx context.Context, imports []string) (compile, link []byte, err error) {
	imports = slices.DeleteFunc(imports, func(name string) bool { return !slices.Contains(r.stdPackages, name) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(imports, func(name string) bool { _, built := r.archives[name]; return !built }) {
		lines, err := r.goCommand(ctx, append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, imports...)...)
		if err != nil {
			return nil, nil, err
		}
		for _, line := range lines {
			name, archive, _ := strings.Cut(line, "=")
			r.archives[name] = archive
		}
	}
	for name, archive := range r.archives {
		if archive == "" {
			continue // unsafe has none
		}
		entry := fmt.Sprintf("packagefile %s=%s\n", name, archive)
		if link = append(link, entry...); slices.Contains(imports, name) {
			compile = append(compile, entry...)
		}
	}
	return compile, link, nil
}

func (r *goRunner) run(ctx context.Context, p program, limits sandbox.Limits) (outcome, error) {
	marker := rand.Text()
	files, imports := goFiles(p, marker)
	binary, buildFailure, err := r.build(ctx, files, imports)
	if binary == nil {
		return buildFailure, err
	}
	result, err := r.box.Run(ctx, sandbox.Job{
		Args: []string{"./test.exe"}, Files: map[string][]byte{"test.exe": binary},
		Env: []string{"GOMAXPROCS=2"}, Mounts: r.mounts, Limits: limits,
	})
	if err != nil {
		return outcome{}, err
	}
	crash := linesContaining("panic: ", "fatal error: ", "runtime: failed")
	if crash(string(result.Stderr)) != "" && !result.OK() {
		// The harness reports a panic as a failed assertion. Drop that report, so that it counts as an error.
		result.Stdout = nil
		return readOutcome(result, marker, limits, crash)
	}
	return readOutcome(result, marker, limits, linesContaining("test.go:", "program.go:", "--- FAIL: Case/"))
}

// build returns the program's binary, or else the outcome for a program that does not compile. Building has its own limits,
// so that it does not count toward the timeout.
func (r *goRunner) build(ctx context.Context, files map[string][]byte, imports []string) ([]byte, outcome, error) {
	compileConfig, linkConfig, err := r.importConfigs(ctx, imports)
	if err != nil {
		return nil, outcome{}, err
	}
	limits := sandbox.Limits{Time: time.Minute, MemoryBytes: 2 << 30, Processes: 64, OutputBytes: 48 << 20, ScratchBytes: 128 << 20}
	tool := func(name string, files map[string][]byte, args ...string) (sandbox.Result, error) {
		return r.box.Run(ctx, sandbox.Job{
			Args:  append([]string{r.tools + "/" + name, "-importcfg", "importcfg", "-o", "product"}, args...),
			Files: files, OutputFile: "product", Env: []string{"GOMAXPROCS=2", "GOGC=400"},
			Mounts: []string{r.tools, r.cache}, Limits: limits,
		})
	}
	sources := slices.Sorted(maps.Keys(files))
	files["importcfg"] = compileConfig
	result, err := tool("compile", files, append([]string{"-p", "main", "-complete", "-pack", "-dwarf=false"}, sources...)...)
	if err == nil && result.OK() {
		result, err = tool("link", map[string][]byte{"importcfg": linkConfig, "main.a": result.Stdout}, "-s", "-w", "main.a")
	}
	switch stderr := string(result.Stderr); {
	case err != nil:
		return nil, outcome{}, err
	case result.OK():
		return result.Stdout, outcome{}, nil
	case result.Exceeded != "":
		limit := limitOutcome(result.Exceeded, limits)
		return nil, outcome{limit.kind, limit.detail + ", while compiling"}, nil
	case strings.Contains(stderr, r.cache):
		// Something cleaned the cache during the run. The next program fills it again.
		r.mu.Lock()
		defer r.mu.Unlock()
		clear(r.archives)
		return nil, outcome{}, fmt.Errorf("the build cache of Go cannot be read: %s", lastLine(result.Stderr))
	default:
		return nil, outcome{programError, "it does not compile: " + stderr}, nil
	}
}
