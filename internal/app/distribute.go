package app

import (
	"context"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/problem"
)

// distribute hands the job's samples to workers, if the request asks for that. The caller calls stop.
func (r *runState) distribute(ctx context.Context) (stop func(), err error) {
	if !r.Distribute {
		return func() {}, nil
	}
	if r.Cost.Batch {
		return nil, problem.New("the run that is being resumed uses --batch, which workers do not", "resume it without --distribute")
	}
	options := cluster.CoordinatorOptions{CapUSD: r.Cost.MaxCostUSD, WorkerWait: r.WorkerWait, Logf: r.note}
	coordinator, err := cluster.NewCoordinator(ctx, r.env, r.job, options)
	if err != nil {
		return nil, err
	}
	r.job.Remote = coordinator
	return func() {
		if err := coordinator.Close(); err != nil {
			r.warn("%s", err)
		}
	}, nil
}
