package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

func init() { commands = append(commands, newCompare) }

// comparison is one use of assay compare.
type comparison struct {
	config, output   string
	models, variants []string
	work             workFlags
	guard            overwriteGuard

	judging    judgeSession
	judge      *pairwise.Judge
	candidates []*candidate
	// usage and savings are those of the runs made for this comparison.
	usage   []eval.Usage
	savings []eval.Saving
}

func newCompare(a *console) *cobra.Command {
	c := &comparison{}
	cmd := &cobra.Command{
		Use:   "compare --config SUITE [RUN RUN...]",
		Short: "Judge runs, models or variants against each other, and rank them",
		Long: `Judge runs, models or variants against each other, and rank them.

Name the old candidate first. With none named, the suite's variants are compared;
a single one is compared with the suite's own settings.`,
		Example: `  assay compare --config evals/configs/qa.yaml --model claude-sonnet-5-5 --model claude-sonnet-5-6
  assay compare --config evals/configs/qa.yaml results/old.json results/new.json`,
		RunE: func(cmd *cobra.Command, runs []string) error { return a.compare(cmd, c, runs) },
	}
	configFlag(cmd, &c.config, true)
	cmd.Flags().StringVarP(&c.output, "output", "o", "results/compare-{timestamp}.json", "the comparison `FILE` to write")
	cmd.Flags().StringArrayVar(&c.models, "model", nil, "run this model as a candidate; may be repeated")
	cmd.Flags().StringArrayVar(&c.variants, "variant", nil, "run this variant as a candidate; may be repeated")
	c.work.add(cmd)
	c.guard.add(cmd)
	cmd.Flags().Lookup("resume").Usage = "go on with the same comparison, which was cut short"
	return cmd
}

func (a *console) compare(cmd *cobra.Command, c *comparison, runs []string) error {
	ctx := cmd.Context()
	if err := c.work.validate(cmd); err != nil {
		return err
	}
	s, err := a.loadSuite(c.config)
	if err != nil {
		return err
	}
	defer s.Close()
	defer c.close()
	if err := c.addCandidates(s, runs); err != nil {
		return err
	}
	if c.judging.env, err = a.open(ctx); err != nil {
		return err
	}
	defer c.judging.env.Store.Close()
	if c.work.dryRun {
		return a.estimateComparison(ctx, c)
	}
	if err := cmp.Or(c.guard.check(a, s, runs, outputFile{path: c.output}), c.preflight(ctx)); err != nil {
		return err
	}
	comparison, err := a.runAndJudge(ctx, c)
	usage, savings := slices.Concat(c.usage, c.judging.usage), addSavings(c.savings, c.judging.savings)
	if err != nil {
		for _, warning := range c.retirements() { // One of them may be the cause.
			a.say("warning: %s", warning)
		}
		a.reportSpending(err, usage, savings, "add --resume")
		return err
	}
	comparison.Warnings = append(comparison.Warnings, c.retirements()...)
	page := report.Comparison(comparison)
	page.Heading("%s", report.Bill(usage, savings))
	if err := errors.Join(page.Print(a.stdout), a.saveComparison(ctx, c, comparison)); err != nil {
		return err
	}
	if comparison.Status != eval.Complete {
		return fmt.Errorf("more than max_error_rate (%g) of the matches have no verdict, the first because %s; --resume asks for those again", s.MaxErrorRate, comparison.FirstError())
	}
	return errors.Join(c.finishRuns(ctx), c.judging.finish(ctx))
}

// runAndJudge makes the runs that are missing, and then judges them all.
func (a *console) runAndJudge(ctx context.Context, c *comparison) (comparison *pairwise.Comparison, err error) {
	c.work.spending.SharedCap = &runner.SharedCap{}
	ids := []any{c.judge.Definition.Fingerprint}
	for _, one := range c.candidates {
		if one.job != nil {
			if err := a.runCandidate(ctx, c, one); err != nil {
				return nil, err
			}
		}
		ids = append(ids, one.Run.ID)
	}
	tournament, err := pairwise.NewTournament(c.judge, c.entrants(), suiteCases(c.judging.suite))
	if err != nil {
		return nil, err
	}
	c.judging.id, c.judging.spending = "compare-"+eval.Fingerprint(ids...), c.work.spending
	if c.work.options.NoJudge {
		return tournament.Unjudged(), nil
	}
	err = a.judge(ctx, &c.judging, func(asker llm.Asker, progress func(done, total int)) (err error) {
		comparison, err = tournament.Play(ctx, asker, progress)
		return err
	})
	return comparison, err
}

func addSavings(sum, more []eval.Saving) []eval.Saving {
	sum = slices.Clone(sum)
	for _, s := range more {
		i := slices.IndexFunc(sum, func(other eval.Saving) bool { return other.By == s.By })
		if i < 0 {
			sum = append(sum, s)
			continue
		}
		_, sum[i].CostUSD = eval.Total([]eval.Usage{{CostUSD: sum[i].CostUSD}, {CostUSD: s.CostUSD}})
		sum[i].Calls += s.Calls
	}
	return sum
}

// saveComparison writes the file, and stores a copy for the web pages.
func (a *console) saveComparison(ctx context.Context, c *comparison, comparison *pairwise.Comparison) error {
	comparison.CreatedAt = time.Now().UTC().Truncate(time.Second)
	comparison.ID, comparison.Usage, comparison.Savings = runner.NewID(comparison.CreatedAt), append([]eval.Usage{}, c.judging.usage...), c.judging.savings
	_, comparison.EstimatedCostUSD = eval.Total(comparison.Usage)
	path := strings.ReplaceAll(c.output, "{timestamp}", comparison.ID)
	if err := runfile.WriteJSON(path, comparison); err != nil {
		return err
	}
	a.say("wrote %s", path)
	body, err := json.Marshal(comparison)
	if err != nil {
		return err
	}
	return c.judging.env.Store.SaveDocument(ctx, store.Document{Kind: pairwise.DocumentKind, ID: comparison.ID, Suite: comparison.Suite, Body: body})
}

// estimateComparison prices the runs and their matches. An output that is not known yet stands as a placeholder.
func (a *console) estimateComparison(ctx context.Context, c *comparison) error {
	estimator := runner.NewEstimator(c.judging.env, c.judging.suite, c.work.spending)
	unknown := map[*eval.Result]int{}
	for _, one := range c.candidates {
		if one.job == nil {
			continue
		}
		if err := one.job.Estimate(ctx, estimator); err != nil {
			return err
		}
		for i := range one.Run.Results {
			unknown[&one.Run.Results[i]] = 1
		}
	}
	tournament, err := pairwise.NewTournament(c.judge, c.entrants(), suiteCases(c.judging.suite))
	if err != nil {
		return err
	}
	for _, m := range tournament.Matches {
		for _, planned := range c.judge.Plan(m) {
			// Outputs that turn out identical take no call.
			outputs := unknown[m.A] + unknown[m.B]
			if planned.Maybe = outputs > 0; !c.work.options.NoJudge {
				estimator.Estimate(ctx, planned, outputs)
			}
		}
	}
	if err := estimator.EstimateRefusal(); err != nil {
		return err
	}
	subject := fmt.Sprintf("comparing %d candidates", len(c.candidates))
	return estimatePage(subject, estimator.Estimates(), c.retirements()...).Print(a.stdout)
}
