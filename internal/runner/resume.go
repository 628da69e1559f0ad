package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/store"
)

// Newest returns the header of a suite's newest run, for resuming.
func Newest(ctx context.Context, st *store.Store, suite string) (*eval.Run, error) {
	runs, err := st.Runs(ctx, store.RunFilter{Suite: suite, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, eval.Problem{Cause: fmt.Sprintf("the store has no run of suite %q to resume", suite), Fix: "run without --resume, or name the store that has it with --store"}
	}
	return runs[0], nil
}

// Inherit fills what o leaves open with the selection of the run that it resumes.
func (o Options) Inherit(previous *eval.Run) Options {
	setup := previous.Setup
	if o.Variant == "" && o.Model == "" {
		o.Variant, o.Model = previous.Variant, setup.Model
	}
	if o.Tags == nil && o.Limit == 0 {
		o.Tags, o.Limit = setup.Tags, setup.Limit
	}
	if o.Repeats == 0 {
		o.Repeats = setup.Repeats
	}
	o.NoJudge = o.NoJudge || setup.NoJudge
	return o
}

// takeUp recovers what an earlier sitting spent and scored. Its results serve
// only if the same target and metrics would give them now; otherwise the
// journal still spares every call that is unchanged.
func (x *Execution) takeUp(ctx context.Context, previous *eval.Run) error {
	x.before.seconds = previous.DurationSeconds
	if x.sampler != nil {
		if err := x.sampler.restore(ctx); err != nil {
			return err
		}
	}
	if len(x.usage()) == 0 {
		x.before.usage = previous.Usage // a finished run's journal is gone
	}
	if recipe(previous) != recipe(x.Run) {
		x.job.warnings = append(x.job.warnings, "the suite changed since this run began, so every case was scored again; replies to unchanged requests were reused")
		return nil
	}
	var err error
	x.earlier, err = spool(x.Lines(ctx), x.Run.Setup.Kind == eval.RecordedTarget && x.sampler != nil)
	return err
}

// recipe identifies all that decides a case's result.
func recipe(run *eval.Run) string {
	s := run.Setup
	parts := []any{run.Model, s.Kind, s.SystemPrompt, s.Prompt, s.Params, s.Fingerprint, s.NoJudge, s.OutputsOf}
	for _, d := range run.Definitions {
		parts = append(parts, d.Name, d.Fingerprint, d.Audit)
	}
	return eval.Fingerprint(parts...)
}

// earlier holds the results of an earlier sitting in a temporary file, since
// the store's copy is rewritten as the run goes on.
type earlier struct {
	file     *os.File
	places   map[drawKey]place
	recorded bool // the output is the case's own, and may have been edited
}

type drawKey struct {
	id, hash string
	draw     int
}

type place struct {
	offset int64
	size   int
}

func spool(lines runfile.Lines, recorded bool) (*earlier, error) {
	file, err := os.CreateTemp("", "assay-resume-*")
	if err != nil {
		return nil, err
	}
	e := &earlier{file: file, places: map[drawKey]place{}, recorded: recorded}
	var offset int64
	for line, err := range lines {
		var r eval.Result
		if err == nil {
			r, err = runfile.Decode(line)
		}
		if err == nil {
			_, err = file.Write(line)
		}
		if err != nil {
			return nil, errors.Join(err, e.close())
		}
		e.places[drawKey{r.CaseID, r.CaseHash, r.Draw}] = place{offset, len(line)}
		offset += int64(len(line))
	}
	return e, nil
}

func (e *earlier) find(c *eval.Case, draw int) (eval.Result, bool, error) {
	at, found := e.places[drawKey{c.ID, c.Hash, draw}]
	if !found {
		return eval.Result{}, false, nil
	}
	line := make([]byte, at.size)
	if _, err := e.file.ReadAt(line, at.offset); err != nil {
		return eval.Result{}, false, err
	}
	r, err := runfile.Decode(line)
	r.Tags, r.Difficulty, r.MustPass = slices.Clone(c.Tags), c.Difficulty, c.MustPass
	return r, !e.recorded || r.Text == c.Text("output"), err
}

func (e *earlier) close() error {
	if e == nil {
		return nil
	}
	return errors.Join(e.file.Close(), os.Remove(e.file.Name()))
}

// redo asks again where the journal holds a reply that was of no use.
type redo struct {
	model.Asker
	sitting int
}

func (r redo) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	request.Redo = r.sitting
	return r.Asker.Ask(ctx, request)
}
