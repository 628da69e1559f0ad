package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
)

func init() { commands = append(commands, newCache) }

func newCache(a *console) *cobra.Command {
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

// withCache prints the page that fill makes of the store. It creates no store
// where there is none, since a wrong folder is the likelier reason.
func (a *console) withCache(ctx context.Context, fill func(context.Context, *store.Store, *report.Page) error) error {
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
	var rows [][]report.Cell
	var total store.CacheStat
	for _, s := range stats {
		rows = append(rows, report.Row(s.Model, report.Thousands(int(s.Entries)), kilobytes(s.Bytes), s.LastUsed.Local().Format(time.DateOnly)))
		total.Entries, total.Bytes = total.Entries+s.Entries, total.Bytes+s.Bytes
	}
	if len(rows) > 0 {
		page.Table([]string{"model", "responses", "size", "last used"}, rows)
	}
	page.Line(report.Plain, "%s holds %s (%s).", st, report.Count(int(total.Entries), "cached response"), kilobytes(total.Bytes))
	return nil
}

func kilobytes(bytes int64) string { return report.Thousands(int((bytes+999)/1000)) + " kB" }
