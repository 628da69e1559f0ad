package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
)

func newCache(c *console) *cobra.Command {
	stats := &cobra.Command{
		Use:     "stats",
		Short:   "Show what the cache holds, by model",
		Example: "  assay cache stats",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			contents, err := c.app.CacheStats(cmd.Context())
			return c.printCachePage(describeCache(&report.Page{}, contents), err)
		},
	}
	const example = "  assay cache stats\n  assay cache prune --older-than 30d"
	return group("cache", "Inspect and prune the replies that are kept between runs", example, stats, newCachePrune(c))
}

// printCachePage prints the page of a use case that ended with err. A missing store is no error: it has nothing cached.
func (c *console) printCachePage(page *report.Page, err error) error {
	if errors.Is(err, app.ErrNoStore) {
		page = &report.Page{}
		page.Line(report.Plain, "There is no store at %s, so nothing is cached.", c.app.StoreLocation)
	} else if err != nil {
		return err
	}
	return page.Print(c.stdout)
}

func describeCache(page *report.Page, cache app.CacheContents) *report.Page {
	var rows [][]report.Cell
	var entries, bytes int64
	for _, m := range cache.Models {
		lastUsed := m.LastUsed.Local().Format(time.DateOnly)
		rows = append(rows, report.Row(m.Model, eval.Thousands(int(m.Entries)), kilobytes(m.Bytes), lastUsed))
		entries, bytes = entries+m.Entries, bytes+m.Bytes
	}
	if len(rows) > 0 {
		page.Table([]string{"model", "responses", "size", "last used"}, rows)
	}
	page.Line(report.Plain, "%s holds %s (%s).", cache.Store, eval.Count(int(entries), "cached response"), kilobytes(bytes))
	return page
}

func kilobytes(bytes int64) string { return eval.Thousands(int((bytes+999)/1000)) + " kB" }
