package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/target"
)

// ErrTooManyErrors is wrapped by the error of a run that finished with more errors than its suite allows.
var ErrTooManyErrors = errors.New("too many errors")

// Score answers and scores every selected case, and fills in Run. Whatever the
// error, Run and the stored results are whole and say how far the run got.
func (x *Execution) Score(ctx context.Context) error {
	t := newTally(x.job.Suite.Metrics, x.Run.Definitions)
	err := x.finalPass(ctx, t, x.fillFromBatches(ctx))
	run := x.Run
	t.fill(run)
	run.Warnings = append(x.job.warn(run, t), x.resumeWarnings()...)
	x.Worst = t.worst.Results()
	if excess := t.excess(x.job.Suite.MaxErrorRate); err == nil && excess != "" {
		err = cmp.Or(t.denied(), fmt.Errorf("%w: %s", ErrTooManyErrors, excess))
	}
	switch {
	case err == nil:
		run.Status, x.resumable = eval.Complete, x.failed.Load() > 0
	case ctx.Err() != nil:
		run.Status, run.Stopped, err = eval.Interrupted, "interrupted", ctx.Err()
	default:
		run.Status, run.Stopped = eval.Incomplete, err.Error()
	}
	return errors.Join(err, x.Save(ctx))
}

// fillFromBatches asks only what calls a model, round after round, until the journal has every reply.
func (x *Execution) fillFromBatches(ctx context.Context) error {
	defer x.round.Store(0)
	how := x.scoring()
	how.Only, how.Spared = append([]string{}, x.job.calling...), nil
	ask := func() error {
		produce := func(t *task) (eval.Result, error) { return x.produce(ctx, t, how) }
		return x.inParallel(ctx, x.job.tasks(), produce, func(*task) error { return nil })
	}
	return x.Calls.Rounds(ctx, ask, func(round, done, total int) {
		x.settled.Store(int64(done))
		x.awaited.Store(int64(total))
		x.round.Store(int64(round))
	})
}

// finalPass stores and tallies each result. After an earlier error it stores none.
func (x *Execution) finalPass(ctx context.Context, tally *tally, earlier error) error {
	lasting := context.WithoutCancel(ctx) // what was scored before an interruption is kept
	if err := x.owned(); err != nil {
		return errors.Join(earlier, err)
	}
	writer, err := x.env.Store.WriteResults(lasting, x.Run.ID)
	if err != nil {
		return errors.Join(earlier, err)
	}
	if earlier != nil {
		return errors.Join(earlier, writer.Close(lasting))
	}
	var encoder runfile.Encoder
	how := x.scoring()
	produce := func(t *task) (eval.Result, error) {
		result, err := x.produce(ctx, t, how)
		if errors.Is(err, llm.ErrPending) {
			err = fmt.Errorf("case %q asked a question that no batch had answered", t.c.ID)
		}
		if err == nil {
			x.done.Add(1)
			if t.reused {
				x.reused.Add(1)
			}
			if result.Errored() {
				x.failed.Add(1)
			}
		}
		return result, err
	}
	sorted := newReorder(func(t *task) error {
		line, err := encoder.Encode(&t.result)
		if err = cmp.Or(err, x.owned()); err != nil {
			return err
		}
		tally.add(t.c, &t.result)
		return writer.Add(lasting, line)
	})
	err = x.inParallel(ctx, sorted.pace(x.job.tasks()), produce, sorted.add)
	return errors.Join(cmp.Or(err, sorted.close()), writer.Close(lasting))
}

func (x *Execution) scoring() Scoring {
	return Scoring{Asker: x.Calls.Stack, NoJudge: x.job.Options.NoJudge, Spared: x.Calls.Spared}
}

func (j *Job) workers() int {
	switch {
	case j.Remote != nil:
		return windowSamples
	case len(j.scorer.slicers) > 0:
		return max(sliceSize, j.Suite.MaxConcurrency)
	}
	return j.Suite.MaxConcurrency
}

// produce gives one draw's result, from the cheapest place that has it.
func (x *Execution) produce(ctx context.Context, t *task, how Scoring) (eval.Result, error) {
	// The pages, the HTML report and workers on other machines take attachments from the store.
	for _, a := range t.c.Attachments() {
		if err := x.env.Store.SaveAttachment(ctx, x.Run.ID, a); err != nil {
			return eval.Result{}, err
		}
	}
	if x.earlier != nil {
		result, found, err := x.earlier.find(t.c, t.index)
		if err == nil && found && !result.Errored() && x.correctReading(&result) {
			return x.rescore(ctx, t.c, result, how)
		}
		if t.reused = found && !result.Errored(); err != nil || t.reused {
			return result, err
		}
		if found {
			how.Asker = redo{how.Asker, x.Run.Setup.Resumed}
		}
	}
	if x.sampler == nil {
		return x.rescore(ctx, t.c, x.job.outputs[t.c.ID][t.index], how)
	}
	return x.sample(ctx, target.Call{Case: t.c, Draw: t.index}, how)
}

// tasks streams every draw of every selected case, and ends with an error if
// the dataset is no longer the one that was checked.
func (j *Job) tasks() iter.Seq2[*task, error] {
	return func(yield func(*task, error) bool) {
		digest := newDigest()
		for c, err := range j.Selected() {
			if err != nil {
				yield(nil, err)
				return
			}
			digest.add(c)
			for draw := range j.draws(c) {
				if !yield(&task{c: c, index: draw}, nil) {
					return
				}
			}
		}
		if digest.String() != j.datasetHash {
			yield(nil, fmt.Errorf("%s changed while it was being run", j.Suite.Dataset))
		}
	}
}
