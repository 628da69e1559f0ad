package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/report"
)

type pruneFlags struct {
	olderThan              string
	all, runs, dryRun, yes bool
}

func newCachePrune(c *console) *cobra.Command {
	var p pruneFlags
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete the cached replies that no run has used lately",
		Long: `Delete the cached replies that no run has used lately, and give the space back.
It says what it will delete, and on a terminal asks first. Labels, and runs that
are still going, are never deleted.`,
		Example: "  assay cache prune\n  assay cache prune --older-than 6mo --runs --dry-run\n  assay cache prune --all --yes",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.prune(cmd.Context(), p) },
	}
	flags := cmd.Flags()
	flags.StringVar(&p.olderThan, "older-than", "30d", "delete what has gone unused for this `AGE`, in s, m (minutes), h, d, w, mo or y")
	flags.BoolVar(&p.all, "all", false, "empty the cache")
	flags.BoolVar(&p.runs, "runs", false, "also delete the store's runs, reports and comparisons of that age")
	flags.BoolVar(&p.dryRun, "dry-run", false, "only say what would be deleted")
	flags.BoolVarP(&p.yes, "yes", "y", false, "do not ask first")
	cmd.MarkFlagsMutuallyExclusive("older-than", "all")
	cmd.MarkFlagsMutuallyExclusive("runs", "all")
	return cmd
}

func (c *console) prune(ctx context.Context, p pruneFlags) error {
	age, words, err := parseOlderThan(p.olderThan)
	if err != nil {
		return err
	}
	before := time.Now().Add(-age)
	scope := fmt.Sprintf("what is older than %s, before %s", words, before.Format("2006-01-02 15:04:05 MST"))
	if p.all {
		// Another machine's clock may have stamped an entry ahead of this one's.
		before, scope = time.Now().AddDate(100, 0, 0), "the whole cache"
	}
	result, err := c.app.PruneCache(ctx, app.PruneRequest{Before: before, Runs: p.runs, Confirm: func(plan app.PrunePlan) (bool, error) {
		page, anything := planPage(scope, plan, p.runs)
		err := page.Print(c.stdout)
		return err == nil && !p.dryRun && (!anything || p.yes || c.confirm(ctx, "Delete them?")), cmp.Or(err, ctx.Err())
	}})
	page := &report.Page{}
	if result == nil {
		page.Line(report.Plain, "Nothing was deleted.")
		return c.printCachePage(page, err)
	}
	page.Line(report.Plain, "Deleted %s.", eval.Count(int(result.Responses), "cached response"))
	if p.runs {
		page.Line(report.Plain, "Deleted %s.", eval.Count(int(result.Runs), "stored run"))
	}
	freed := max(0, result.BytesBefore-result.BytesAfter)
	page.Line(report.Plain, "Freed %s; the store takes %s.", kilobytes(freed), kilobytes(result.BytesAfter))
	return c.printCachePage(describeCache(page, result.Left), err)
}

// planPage says what is going to be deleted, and whether that is anything.
func planPage(scope string, plan app.PrunePlan, runs bool) (page *report.Page, anything bool) {
	var counts []string
	count := func(n int, noun string) { counts, anything = append(counts, eval.Count(n, noun)), anything || n > 0 }
	count(plan.Responses, "cached response")
	if runs {
		if count(len(plan.Runs), "stored run"); plan.Unfinished > 0 {
			counts[len(counts)-1] += fmt.Sprintf(" (%s unfinished)", eval.Thousands(plan.Unfinished))
		}
		count(plan.Documents[gate.DocumentKind], "report")
		count(plan.Documents[pairwise.DocumentKind], "comparison")
		if len(plan.Journals) > 0 {
			count(len(plan.Journals), "leftover journal")
		}
	}
	page = &report.Page{}
	page.Line(report.Plain, "Pruning %s.", scope)
	page.Line(report.Plain, "To delete from %s: %s.", plan.Store, strings.Join(counts, ", "))
	for _, id := range plan.Live {
		page.Line(report.Plain, "%s is still running, so it stays.", id)
	}
	return page, anything
}
