package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
)

// CompareRequest asks for candidates to be judged against each other and ranked.
type CompareRequest struct {
	Request
	// RunFiles are candidates that have run already. Each of Models is run under each of Variants.
	// With none of the three, the candidates are the suite's variants.
	RunFiles, Models, Variants []string
	// Options selects the cases.
	Options runner.Options
	// Resume continues the same comparison, which was interrupted.
	Resume bool
}

// CompareResult is a comparison, with the bill of its runs and its judge. After a dry run it holds only Estimate.
type CompareResult struct {
	Comparison *pairwise.Comparison
	Bill       Bill
	Estimate   *Estimate
}

// comparison is one call of Compare.
type comparison struct {
	*App
	CompareRequest

	session    judgeSession
	judge      *pairwise.Judge
	candidates []*candidate
	// toRun are those of candidates that have a job, and runsBill is what their runs cost.
	toRun    []*candidate
	runsBill Bill
	// fixedTournament holds the matches of a comparison of run files alone.
	fixedTournament *pairwise.Tournament
}

// Compare runs the candidates that have not run, judges each pair on every case, and writes the comparison's file.
// If too many pairs got no verdict, it returns both a result and an error.
func (a *App) Compare(ctx context.Context, request CompareRequest) (*CompareResult, error) {
	if err := request.Problems.Err(); err != nil {
		return nil, err
	}
	s, err := a.loadSuiteToRun(request.Config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	c := &comparison{App: a, CompareRequest: request, session: judgeSession{suite: s}}
	defer c.close()
	if err := c.addCandidates(); err != nil {
		return nil, err
	}
	if c.session.env, err = a.OpenEnv(ctx); err != nil {
		return nil, err
	}
	defer c.session.env.Store.Close()
	if c.DryRun {
		return c.estimate(ctx)
	}
	if err := cmp.Or(a.overwriteGuard(c.Force).check(s, c.RunFiles, outputFile{path: c.Output}), c.preflight(ctx)); err != nil {
		return nil, err
	}
	judged, err := c.runAndJudge(ctx)
	result := &CompareResult{Comparison: judged, Bill: c.runsBill.plus(c.session.bill)}
	if err != nil {
		for _, warning := range c.retirements() { // One of them may be the cause.
			a.warn("%s", warning)
		}
		a.reportSpending(err, result.Bill, "add --resume")
		return nil, err
	}
	judged.Warnings = append(judged.Warnings, c.retirements()...)
	if err := c.save(ctx, judged); err != nil {
		return result, err
	}
	if judged.Status != eval.Complete {
		return result, fmt.Errorf("more than max_error_rate (%g) of the matches have no verdict, the first because %s; "+
			"--resume asks for those again", s.MaxErrorRate, judged.FirstError())
	}
	return result, errors.Join(c.finishRuns(ctx), c.session.finish(ctx))
}

// runAndJudge makes the runs that are missing, and then judges them all.
func (c *comparison) runAndJudge(ctx context.Context) (judged *pairwise.Comparison, err error) {
	c.Cost.SharedCap = &runner.SharedCap{}
	ids := []any{c.judge.Definition.Fingerprint}
	for _, one := range c.candidates {
		if one.job != nil {
			if err := c.runCandidate(ctx, one); err != nil {
				return nil, err
			}
		}
		ids = append(ids, one.Run.ID)
	}
	tournament, err := c.newTournament()
	if err != nil {
		return nil, err
	}
	c.session.id, c.session.cost = "compare-"+eval.Fingerprint(ids...), c.Cost
	if c.Options.NoJudge {
		return tournament.WithoutJudging(), nil
	}
	err = c.runSession(ctx, &c.session, func(asker llm.Asker, progress func(done, total int)) (err error) {
		judged, err = tournament.Run(ctx, asker, progress)
		return err
	})
	return judged, err
}

// save writes the file, and stores a copy for the web pages.
func (c *comparison) save(ctx context.Context, comparison *pairwise.Comparison) error {
	comparison.CreatedAt = time.Now().UTC().Truncate(time.Second)
	comparison.ID = runner.NewID(comparison.CreatedAt)
	comparison.Usage, comparison.Savings = append([]eval.Usage{}, c.session.bill.Usage...), c.session.bill.Savings
	_, comparison.EstimatedCostUSD = eval.TotalUsage(comparison.Usage)
	path := strings.ReplaceAll(c.Output, "{timestamp}", comparison.ID)
	written := *comparison
	written.Outputs = nil
	if err := runfile.WriteJSON(path, written); err != nil {
		return err
	}
	c.note("wrote %s", path)
	return saveDocument(ctx, c.session.env.Store, pairwise.DocumentKind, comparison.ID, comparison.Suite, comparison)
}

// estimate prices the runs and their matches. An output that is not known yet stands as a placeholder.
func (c *comparison) estimate(ctx context.Context) (*CompareResult, error) {
	estimator := runner.NewEstimator(c.session.env, c.session.suite, c.Cost)
	unknown := map[*eval.Result]int{}
	for _, one := range c.toRun {
		if err := one.job.Estimate(ctx, estimator); err != nil {
			return nil, err
		}
		for i := range one.Run.Results {
			unknown[&one.Run.Results[i]] = 1
		}
	}
	tournament, err := c.newTournament()
	if err != nil {
		return nil, err
	}
	for _, m := range tournament.Matches {
		for _, planned := range c.judge.Plan(m) {
			// Outputs that turn out identical take no call.
			outputs := unknown[m.A] + unknown[m.B]
			if planned.Conditional = outputs > 0; !c.Options.NoJudge {
				estimator.Estimate(ctx, planned, outputs)
			}
		}
	}
	if err := estimator.EstimateError(); err != nil {
		return nil, err
	}
	subject := fmt.Sprintf("comparing %d candidates", len(c.candidates))
	return &CompareResult{Estimate: &Estimate{Subject: subject, Models: estimator.Estimates(), Warnings: c.retirements()}}, nil
}
