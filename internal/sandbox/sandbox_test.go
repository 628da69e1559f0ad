//go:build unix

package sandbox

import (
	"os"
	"strings"
	"testing"
	"time"
)

func shell(script string, args ...string) Job {
	return Job{Args: append([]string{"sh", "-c", script, "sh"}, args...), Limits: Limits{Time: time.Minute}}
}

func run(t *testing.T, s *Sandbox, job Job) Result {
	t.Helper()
	result, err := s.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// checkContract is what every back end must do.
func checkContract(t *testing.T, s *Sandbox) {
	t.Helper()
	t.Run("files, arguments, streams and the exit code", func(t *testing.T) {
		result := run(t, s, Job{
			Args: []string{"./tool", "a b; $HOME"}, Env: []string{"WORD=given"}, Limits: Limits{Time: time.Minute},
			Files: map[string][]byte{"tool": []byte("#!/bin/sh\ncat; printf %s \"$1\"; printf $WORD >&2; exit 3")},
		})
		if string(result.Stdout) != "a b; $HOME" || string(result.Stderr) != "given" || result.ExitCode != 3 || result.Exceeded != "" {
			t.Errorf("%q, %q, exit code %d", result.Stdout, result.Stderr, result.ExitCode)
		}
	})
	t.Run("a product is returned, and the next job starts clean", func(t *testing.T) {
		job := shell("ls; echo noise; printf made >out")
		job.OutputFile = "out"
		for range 2 {
			if result := run(t, s, job); string(result.Stdout) != "made" || string(result.Stderr) != "noise\n" {
				t.Errorf("%q, %q", result.Stdout, result.Stderr)
			}
		}
	})
	t.Run("the user's environment is hidden", func(t *testing.T) {
		if result := run(t, s, shell("env")); !result.OK() || strings.Contains(string(result.Stdout), canary) {
			t.Errorf("%s%s", result.Stdout, result.Stderr)
		}
	})
	t.Run("time", func(t *testing.T) {
		job := shell("sleep 30")
		job.Limits.Time = 50 * time.Millisecond
		if result := run(t, s, job); result.Exceeded != Time {
			t.Errorf("exceeded %q", result.Exceeded)
		}
	})
	t.Run("output", func(t *testing.T) {
		for _, script := range []string{"yes", "yes >&2", "printf %01001d 0"} {
			job := shell(script)
			job.Limits.OutputBytes = 1000
			if result := run(t, s, job); result.Exceeded != Output || max(len(result.Stdout), len(result.Stderr)) != 1000 {
				t.Errorf("%s: exceeded %q with %d bytes", script, result.Exceeded, len(result.Stdout))
			}
		}
	})
	t.Run("a missing program is an error, not a result", func(t *testing.T) {
		if _, err := s.Run(t.Context(), Job{Args: []string{"no-such-tool"}}); err == nil || !strings.Contains(err.Error(), "no-such-tool") {
			t.Errorf("error %v", err)
		}
	})
}

const canary = "ASSAY_TEST_CANARY"

func TestMain(m *testing.M) {
	if err := os.Setenv(canary, "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestUnconfinedContract(t *testing.T) {
	t.Parallel()
	s, err := Open(t.Context(), None, "")
	if err != nil {
		t.Fatal(err)
	}
	checkContract(t, s)
}

func TestWithNoSandboxItRefusesAndSaysWhy(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Open(t.Context(), Auto, "image")
	for _, want := range []string{"bubblewrap: ", "docker is not on PATH", "podman is not on PATH"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
	}
}
