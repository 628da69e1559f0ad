package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/target"
)

// ErrTooManyErrors is wrapped by the error of a run that finished with more errors than its suite allows.
var ErrTooManyErrors = errors.New("too many errors")

// Score gets an output for every selected case, scores it, and fills in Run. Even after an error, Run
// and the stored results agree with each other and say how far the run got.
func (x *Execution) Score(ctx context.Context) error {
	t := newTally(x.job.Suite.Metrics, x.Run)
	stop := x.storeProgress(ctx)
	err := x.scoreAndStore(ctx, t, x.runBatches(ctx))
	stop()
	run := x.Run
	t.writeTo(run)
	run.Progress = &eval.Progress{Done: run.Samples, Total: x.job.Samples}
	run.Warnings = slices.Concat(x.job.runWarnings(run, t), t.listWarnings(), x.resumeWarnings())
	x.Worst = t.worst.Results()
	if excess := t.excessErrors(x.job.Suite.MaxErrorRate); err == nil && excess != "" {
		err = cmp.Or(t.allDeniedProblem(), fmt.Errorf("%w: %s", ErrTooManyErrors, excess))
	}
	switch {
	case err == nil:
		run.Status, run.Progress, x.resumable = eval.Complete, nil, x.failed.Load() > 0
	case ctx.Err() != nil:
		run.Status, run.Stopped, err = eval.Interrupted, "interrupted", ctx.Err()
	default:
		run.Status, run.Stopped = eval.Incomplete, err.Error()
	}
	return errors.Join(err, x.Save(ctx))
}

// runBatches runs the target and the metrics that call a model, round after round, until the journal has every reply.
func (x *Execution) runBatches(ctx context.Context) error {
	defer x.batchRound.Store(0)
	opts := x.scoreOptions()
	opts.Only, opts.OnSaving = append([]string{}, x.job.modelMetrics...), nil
	pass := func() error {
		produce := func(t *task) (eval.Result, error) { return x.resultFor(ctx, t, opts) }
		return x.inParallel(ctx, x.job.tasks(), produce, func(*task) error { return nil })
	}
	return x.Calls.RunBatchRounds(ctx, pass, func(round, done, total int) {
		x.batchDone.Store(int64(done))
		x.batchTotal.Store(int64(total))
		x.batchRound.Store(int64(round))
	})
}

// scoreAndStore scores each sample, stores it and adds it to the tally. If the batches failed with batchErr, it stores no result.
func (x *Execution) scoreAndStore(ctx context.Context, tally *tally, batchErr error) error {
	uncanceled := context.WithoutCancel(ctx) // what was scored before an interruption is kept
	if err := x.checkLock(); err != nil {
		return errors.Join(batchErr, err)
	}
	writer, err := x.env.Store.WriteResults(uncanceled, x.Run.ID)
	if err != nil {
		return errors.Join(batchErr, err)
	}
	if batchErr != nil {
		return errors.Join(batchErr, writer.Close(uncanceled))
	}
	var encoder runfile.Encoder
	opts := x.scoreOptions()
	produce := func(t *task) (eval.Result, error) {
		result, err := x.resultFor(ctx, t, opts)
		if errors.Is(err, llm.ErrPending) {
			err = fmt.Errorf("case %q needs a model call that was in none of the batches", t.c.ID)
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
	ordered := newReorderBuffer(func(t *task) error {
		line, err := encoder.Encode(&t.result)
		if err = cmp.Or(err, x.checkLock()); err != nil {
			return err
		}
		tally.add(t.c, &t.result)
		return writer.Add(uncanceled, line)
	})
	err = x.inParallel(ctx, ordered.throttle(x.job.tasks()), produce, ordered.add)
	return errors.Join(cmp.Or(err, ordered.close()), writer.Close(uncanceled))
}

func (x *Execution) scoreOptions() ScoreOptions {
	return ScoreOptions{Asker: x.Calls.Stack, NoJudge: x.job.Options.NoJudge, OnSaving: x.Calls.RecordSkipped}
}

// concurrency returns how many tasks to run at the same time.
func (j *Job) concurrency() int {
	switch {
	case j.Remote != nil:
		return windowSamples
	case len(j.scorer.sliceQueues) > 0:
		return max(sliceSize, j.Suite.MaxConcurrency)
	}
	return j.Suite.MaxConcurrency
}

// resultFor returns a task's result. It reuses one from before the run was resumed if it can, and otherwise scores a stored or new output.
func (x *Execution) resultFor(ctx context.Context, t *task, opts ScoreOptions) (eval.Result, error) {
	// The pages, the HTML report and workers on other machines take attachments from the store.
	for _, a := range t.c.Attachments() {
		if err := x.env.Store.SaveAttachment(ctx, x.Run.ID, a); err != nil {
			return eval.Result{}, err
		}
	}
	if x.previous != nil {
		result, found, err := x.previous.find(t.c, t.index)
		if err == nil && found && !result.Errored() && x.upgradeOldResult(&result) {
			return x.rescore(ctx, t.c, result, opts)
		}
		if t.reused = found && !result.Errored(); err != nil || t.reused {
			return result, err
		}
		if found {
			opts.Asker = retryUnusable{opts.Asker, x.Run.Setup.Resumed}
		}
	}
	if x.sampler == nil {
		return x.rescore(ctx, t.c, x.job.outputs[t.c.ID][t.index], opts)
	}
	return x.sample(ctx, target.Call{Case: t.c, Repeat: t.index}, opts)
}

// tasks streams one task for each repeat of each selected case. It ends with an error if the dataset has changed since it was validated.
func (j *Job) tasks() iter.Seq2[*task, error] {
	return func(yield func(*task, error) bool) {
		digest := newDatasetDigest()
		for c, err := range j.Selected() {
			if err != nil {
				yield(nil, err)
				return
			}
			digest.add(c)
			for repeat := range j.sampleCount(c) {
				if !yield(&task{c: j.rowFor(c, repeat), index: repeat}, nil) {
					return
				}
			}
		}
		if digest.String() != j.datasetHash {
			yield(nil, fmt.Errorf("%s changed while it was being run", j.Suite.Dataset))
		}
	}
}
