// Package sandbox runs untrusted programs with no network, no access to the
// user's files or environment, a private scratch folder, and limits on time,
// memory, processes and output. Nothing that a program starts outlives it.
//
// It uses bubblewrap, or a Docker or Podman container where that cannot run,
// and runs a program unconfined only if the backend is None. What a program's
// result means is left to the caller.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sync/semaphore"
)

// Backend names a way to confine programs.
type Backend string

// The back ends. Auto is the first of Bubblewrap, Docker and Podman that works.
const (
	Auto       Backend = "auto"
	Bubblewrap Backend = "bubblewrap"
	Docker     Backend = "docker"
	Podman     Backend = "podman"
	// None confines nothing. Only the limits on time and output hold.
	None Backend = "none"
)

// Sandbox runs jobs, and is safe for concurrent use.
type Sandbox struct {
	backend Backend
	driver  driver
}

type driver interface {
	prepare(ctx context.Context, env, args []string) ([]byte, error)
	run(ctx context.Context, job Job) (Result, error)
}

// Open returns a sandbox that has passed a test run, or an error that says why each back end failed. Only
// containers use the image, which is pulled if it is absent and must have sh, tar, env and timeout.
func Open(ctx context.Context, backend Backend, image string) (*Sandbox, error) {
	candidates := []Backend{backend}
	if backend == Auto {
		candidates = []Backend{Bubblewrap, Docker, Podman}
	}
	var causes strings.Builder
	for _, candidate := range candidates {
		d, err := openDriver(ctx, candidate, image)
		if err == nil {
			return &Sandbox{candidate, d}, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		fmt.Fprintf(&causes, "\n  %s: %v", candidate, err)
	}
	return nil, fmt.Errorf("no sandbox is available to run generated code%s", &causes)
}

func openDriver(ctx context.Context, backend Backend, image string) (d driver, err error) {
	switch backend {
	case None:
		return unconfined{}, nil
	case Bubblewrap:
		d, err = openBubblewrap(ctx)
	case Docker, Podman:
		d, err = openContainer(ctx, string(backend), image)
	default:
		err = errors.New("unknown; the back ends are auto, bubblewrap, docker, podman and none")
	}
	if err != nil {
		return nil, err
	}
	// Being installed is not enough: a kernel or a policy may forbid namespaces.
	result, err := d.run(ctx, Job{Args: []string{"true"}, Limits: Limits{Time: startTimeout}.withDefaults()})
	if err == nil && !result.OK() {
		err = fmt.Errorf("a test run ended with exit code %d: %s", result.ExitCode, oneLine(result.Stderr))
	}
	return d, err
}

// Backend returns the back end in use, which is never Auto.
func (s *Sandbox) Backend() Backend { return s.backend }

// Prepare runs a trusted command, such as an interpreter asked for its own
// path, and returns its standard output. It runs where the interpreters are:
// on this machine with the user's environment plus env, or in the image with a
// persistent cache folder. Paths that it prints can be a Job's Args and Mounts.
func (s *Sandbox) Prepare(ctx context.Context, env []string, args ...string) ([]byte, error) {
	return s.driver.prepare(ctx, env, args)
}

// slots limits the jobs at once to one a processor, so that they do not slow each other into timeouts.
var slots = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// Run runs a job, once a processor is free. An error means that the sandbox failed or
// ctx ended. Whatever the program itself does is in the Result.
func (s *Sandbox) Run(ctx context.Context, job Job) (Result, error) {
	if err := slots.Acquire(ctx, 1); err != nil {
		return Result{}, err
	}
	defer slots.Release(1)
	job.Limits = job.Limits.withDefaults()
	result, err := s.driver.run(ctx, job)
	if err != nil {
		return Result{}, fmt.Errorf("sandbox (%s): %w", s.backend, err)
	}
	return result, nil
}
