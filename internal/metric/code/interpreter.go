package code

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/sandbox"
)

// interpreterRunner runs programs through a harness that reads, and then deletes, job.json.
type interpreterRunner struct {
	box       *sandbox.Sandbox
	args, env []string
	mounts    []string
	// jobFor returns the contents of job.json for a program.
	jobFor  func(program) map[string]any
	explain func(printed string) string
}

// locate finds the real path of an interpreter, which may be a version manager's shim. The probe prints a JSON list: that
// path, then the other paths that the interpreter needs.
func (r *interpreterRunner) locate(ctx context.Context, s runnerConfig, probe ...string) error {
	printed, err := r.box.Prepare(ctx, nil, append([]string{s.interpreter}, probe...)...)
	if err != nil {
		return err
	}
	var paths []string
	if err := json.Unmarshal([]byte(lastLine(printed)), &paths); err != nil || len(paths) == 0 {
		return fmt.Errorf("it does not behave like %s", s.language.name)
	}
	r.args = append([]string{paths[0]}, r.args...)
	// The suite's mounts come first, since they may hold the others.
	r.mounts = slices.Concat(s.mounts, paths[1:], paths[:1])
	return nil
}

func (r *interpreterRunner) run(ctx context.Context, p program, limits sandbox.Limits) (outcome, error) {
	marker, description := rand.Text(), r.jobFor(p)
	description["mark"] = marker
	job, err := json.Marshal(description)
	if err != nil {
		return outcome{}, err
	}
	result, err := r.box.Run(ctx, sandbox.Job{
		Args: r.args, Env: r.env, Mounts: r.mounts, Limits: limits, Files: map[string][]byte{"job.json": job},
	})
	if err != nil {
		return outcome{}, err
	}
	return readOutcome(result, marker, limits, r.explain)
}
