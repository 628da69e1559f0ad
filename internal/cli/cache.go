package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
)

func init() { commands = append(commands, newCache) }

func newCache(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cache",
		Short:   "Look after the replies that are kept between runs",
		Example: "  assay cache stats\n  assay cache prune --older-than 30d",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "stats",
		Short:   "Show what the cache holds, by model",
		Example: "  assay cache stats",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.withCache(cmd.Context(), describeCache) },
	}, newCachePrune(a))
	return cmd
}

func newCachePrune(a *app) *cobra.Command {
	var olderThan string
	var all, runs bool
	cmd := &cobra.Command{
		Use:     "prune",
		Short:   "Delete the cached replies that no run has used lately",
		Example: "  assay cache prune\n  assay cache prune --older-than 12h\n  assay cache prune --all",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			age, err := parseAge(olderThan)
			if err != nil {
				return err
			}
			unusedSince := time.Now().Add(-age)
			if all {
				// Another machine's clock may have stamped an entry ahead of this one's.
				unusedSince = time.Now().AddDate(100, 0, 0)
			}
			return a.withCache(cmd.Context(), func(ctx context.Context, st *store.Store, page *report.Page) error {
				pruned, err := st.PruneCache(ctx, unusedSince)
				if err != nil {
					return err
				}
				page.Line(report.Plain, "Deleted %s.", report.Count(int(pruned), "cached response"))
				if runs {
					if pruned, err = st.PruneRuns(ctx, unusedSince); err != nil {
						return err
					}
					page.Line(report.Plain, "Deleted %s.", report.Count(int(pruned), "stored run"))
				}
				return describeCache(ctx, st, page)
			})
		},
	}
	cmd.Flags().StringVar(&olderThan, "older-than", "30d", "delete what has gone unused for this `AGE`, such as 12h or 90d")
	cmd.Flags().BoolVar(&all, "all", false, "empty the cache")
	cmd.Flags().BoolVar(&runs, "runs", false, "also delete the store's runs, reports and comparisons of that age")
	cmd.MarkFlagsMutuallyExclusive("older-than", "all")
	cmd.MarkFlagsMutuallyExclusive("runs", "all")
	return cmd
}

// parseAge reads a duration, which may also be in whole days.
func parseAge(text string) (time.Duration, error) {
	spelled := text
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 32); err == nil {
			spelled = fmt.Sprintf("%dh", n*24)
		}
	}
	age, err := time.ParseDuration(spelled)
	if err != nil || age < 0 {
		return 0, flagProblem(fmt.Sprintf("--older-than %q is not a length of time", text), "write a number and a unit, such as 12h or 90d")
	}
	return age, nil
}

// withCache prints the page that fill makes of the store. It creates no store
// where there is none, since a wrong folder is the likelier reason.
func (a *app) withCache(ctx context.Context, fill func(context.Context, *store.Store, *report.Page) error) error {
	page, location := &report.Page{}, a.storeLocation()
	// Anything with these marks may hold a password, and is the store's to name.
	if _, err := os.Stat(location); errors.Is(err, fs.ErrNotExist) && !strings.Contains(location, "://") && !strings.Contains(location, "=") {
		page.Line(report.Plain, "There is no store at %s, so nothing is cached.", location)
		return page.Print(a.stdout)
	}
	env, err := a.open(ctx)
	if err != nil {
		return err
	}
	defer env.Store.Close()
	if err := fill(ctx, env.Store, page); err != nil {
		return err
	}
	return page.Print(a.stdout)
}

func describeCache(ctx context.Context, st *store.Store, page *report.Page) error {
	stats, err := st.CacheStats(ctx)
	if err != nil {
		return err
	}
	size := func(bytes int64) string { return report.Thousands(int((bytes+999)/1000)) + " kB" }
	var rows [][]report.Cell
	var total store.CacheStat
	for _, s := range stats {
		rows = append(rows, report.Row(s.Model, report.Thousands(int(s.Entries)), size(s.Bytes), s.LastUsed.Local().Format(time.DateOnly)))
		total.Entries, total.Bytes = total.Entries+s.Entries, total.Bytes+s.Bytes
	}
	if len(rows) > 0 {
		page.Table([]string{"model", "responses", "size", "last used"}, rows)
	}
	page.Line(report.Plain, "%s holds %s (%s).", st, report.Count(int(total.Entries), "cached response"), size(total.Bytes))
	return nil
}
