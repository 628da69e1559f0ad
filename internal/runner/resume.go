package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/store"
)

// resume recovers what the run spent and scored so far. Its results serve
// only if the same target and metrics would give them now; otherwise the
// journal still spares every call that is unchanged.
func (x *Execution) resume(ctx context.Context) (_ store.EarlierResults, err error) {
	// The header is read again under the lock, since another process may have had the run meanwhile.
	previous, err := x.env.Store.RunRecord(ctx, x.Run.ID)
	if err != nil {
		return 0, err
	}
	x.Run.Setup.Resumed, x.previousSeconds = previous.Setup.Resumed+1, previous.DurationSeconds
	x.Run.DurationSeconds = previous.DurationSeconds // for the next resume, if this one is killed
	if x.sampler != nil {
		if err := x.sampler.restoreUsage(ctx); err != nil {
			return 0, err
		}
	}
	if scoringFingerprint(previous.Run) != scoringFingerprint(x.Run) {
		x.job.warnings = append(x.job.warnings, "the suite changed since this run began, so every case was scored again; "+
			"only stored replies to the very same requests were reused")
		return store.DeleteResults, nil
	}
	x.previous = &previousResults{
		ranges: map[sampleKey]spoolRange{}, recordedOutputs: x.Run.Setup.Kind == eval.RecordedTarget && x.sampler != nil, finished: !previous.Unfinished(),
	}
	err = errors.Join(x.previous.load(x.env.Store.BackupLines(ctx, x.Run.ID)), x.previous.load(x.Lines(ctx)))
	if previous.Status == eval.Complete {
		return store.BackUpResults, err // Its journal may be gone, which leaves the results as the only copy of what was paid for.
	}
	return store.KeepResults, err
}

// resumeWarnings says when resuming asked for nothing, which a reader could take for a new measurement.
func (x *Execution) resumeWarnings() []string {
	if x.previous == nil || !x.previous.finished || x.previous.recordedOutputs || x.sampler == nil || int(x.reused.Load()) < max(1, x.Run.Samples) {
		return nil
	}
	return []string{fmt.Sprintf("this run had already finished, so its answers, from %s, were used again and the cost includes them. "+
		"To test the target as it is now, leave out --resume", x.Run.StartedAt.Format("2006-01-02 15:04 UTC"))}
}

// scoringFingerprint identifies all that decides a case's result.
func scoringFingerprint(run *eval.Run) string {
	s := run.Setup
	parts := []any{run.Model, s.Kind, s.SystemPrompt, s.Prompt, s.Params, s.Fingerprint, s.NoJudge, s.OutputsOf}
	parts = append(parts, s.Thoughts == eval.ThoughtsKept)
	for _, d := range run.Definitions {
		parts = append(parts, d.Name, d.Fingerprint, d.Audit)
	}
	return eval.Fingerprint(parts...)
}

// previousResults holds the results from before a resume, since the store's copy is rewritten as the run goes on.
type previousResults struct {
	spool           spool
	ranges          map[sampleKey]spoolRange
	recordedOutputs bool // the output is the case's own, and may have been edited
	finished        bool
}

type sampleKey struct {
	id, hash string
	repeat   int
}

// load adds results, each in the place of any that was loaded for the same draw.
func (e *previousResults) load(lines runfile.Lines) error {
	for line, err := range lines {
		var r eval.Result
		if err == nil {
			r, err = runfile.Decode(line)
		}
		if err == nil {
			e.ranges[sampleKey{r.CaseID, r.CaseHash, r.Draw}], err = e.spool.add(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *previousResults) find(c *eval.Case, repeat int) (eval.Result, bool, error) {
	at, found := e.ranges[sampleKey{c.ID, c.Hash, repeat}]
	if !found {
		return eval.Result{}, false, nil
	}
	line, err := e.spool.read(at)
	if err != nil {
		return eval.Result{}, false, err
	}
	r, err := runfile.Decode(line)
	r.Tags, r.Difficulty, r.MustPass = slices.Clone(c.Tags), c.Difficulty, c.MustPass
	return r, r.UpToDate(c) && (!e.recordedOutputs || r.Text == c.Text("output")), err
}

func (e *previousResults) close() error {
	if e == nil {
		return nil
	}
	return e.spool.close()
}

// retryUnusable asks again where the journal holds a reply that was of no use.
type retryUnusable struct {
	llm.Asker
	resumeNumber int
}

func (r retryUnusable) Ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	request.Redo = r.resumeNumber
	return r.Asker.Ask(ctx, request)
}

// upgradeOldResult readies a result that an earlier version scored for this run to be scored again, and reports whether it must be.
func (x *Execution) upgradeOldResult(r *eval.Result) bool {
	s := x.job.Suite
	unmarked := !r.ToolsOffered && x.sampler != nil && x.Run.Setup.Kind == eval.ModelTarget && s.OffersTools(x.Run.Variant)
	r.ToolsOffered = r.ToolsOffered || unmarked
	return unmarked || !s.KeepThoughts && eval.HasThoughts(r.Text)
}
