package code

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"sync"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/sandbox"
)

// program is what one sample runs.
type program struct {
	code, test string
	entryPoint string
	// custom is set when the suite has a program template. Then fullSource runs in place of code and test.
	custom     bool
	fullSource string
}

// countMentions counts a name's appearances in the tests, or in the whole of a custom program.
func (p program) countMentions(name string) int {
	text := p.test
	if p.custom {
		text = p.fullSource
	}
	return len(regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\b`).FindAllStringIndex(text, -1))
}

// language is all that differs between the languages.
type language struct {
	name        string
	interpreter string
	image       string
	// fenceTags are the names that a Markdown fence may give it.
	fenceTags []string
	// definition matches a line that defines a function or a type.
	definition *regexp.Regexp
	// emptyTest is a program that must pass.
	emptyTest program
	// validate says why a program's tests would never run, or returns empty strings.
	validate func(program) (cause, fix string)
	// parseTests is a format string for a test that parses a JSON list of tests without running them. At the first invalid
	// one it fails, with a message that syntaxReport matches. It is empty if validate can parse the tests itself.
	parseTests string
	open       func(context.Context, *sandbox.Sandbox, runnerConfig) (runner, error)
}

var languages = sync.OnceValue(func() map[string]language {
	return map[string]language{"python": python(), "javascript": javascript(), "go": golang()}
})

// runner runs programs of one language. It returns an error only for a failure that the model's output did not cause.
type runner interface {
	run(ctx context.Context, p program, limits sandbox.Limits) (outcome, error)
}

// runnerConfig is where and how a metric's programs run.
type runnerConfig struct {
	language    language
	backend     sandbox.Backend
	image       string
	interpreter string
	mounts      []string
	limits      sandbox.Limits
	progress    io.Writer
}

// runners holds the runner of each setup that has worked. It is global because each of the cases' own checks builds a
// separate metric.
var runners = struct {
	sync.Mutex
	bySetup map[string]runner
}{bySetup: map[string]runner{}}

func (s runnerConfig) runner(ctx context.Context) (runner, error) {
	key := eval.Fingerprint(s.language.name, s.backend, s.image, s.interpreter, s.mounts, s.limits.MemoryBytes, s.limits.Processes)
	runners.Lock()
	defer runners.Unlock()
	if r, ok := runners.bySetup[key]; ok {
		return r, nil
	}
	slow := time.AfterFunc(3*time.Second, func() {
		fmt.Fprintf(s.progress, "Preparing the sandbox for %s; the first time can take a minute.\n", s.language.name)
	})
	defer slow.Stop()
	r, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	runners.bySetup[key] = r
	return r, nil
}

// open starts a runner and checks that a trivial program passes. An interpreter that cannot work in the sandbox is thus one
// error, and not a run of failed cases.
func (s runnerConfig) open(ctx context.Context) (runner, error) {
	box, err := sandbox.Open(ctx, s.backend, s.image)
	if err != nil {
		return nil, problem.AtKey("sandbox", err.Error(), "install bubblewrap (Linux: apt install bubblewrap), Docker or Podman; "+
			"on a machine that you can throw away, `sandbox: none` runs the code unconfined")
	}
	r, err := s.language.open(ctx, box, s)
	if err != nil {
		return nil, problem.AtKey("interpreter", fmt.Sprintf("code_tests cannot use %s: %v", s.interpreter, err),
			fmt.Sprintf("install %s, or name it with `interpreter` (in a container, choose an `image` that has it)", s.language.name))
	}
	limits := s.limits
	limits.Time = time.Minute
	result, err := r.run(ctx, s.language.emptyTest, limits)
	if err == nil && result.kind != passed {
		err = fmt.Errorf("%s", result)
	}
	if err != nil {
		return nil, problem.AtKey("interpreter",
			fmt.Sprintf("%s cannot run even an empty test in the sandbox (%s): %v", s.interpreter, box.Backend(), err),
			"raise `memory_mb` or `max_processes`, add the folders that it needs to `mounts`, or choose another `interpreter`")
	}
	return r, nil
}
