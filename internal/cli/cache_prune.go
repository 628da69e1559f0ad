package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
)

// pruning is one use of assay cache prune.
type pruning struct {
	olderThan              string
	all, runs, dryRun, yes bool

	cutOff time.Time
	scope  string // what the cut-off selects, in words
}

func newCachePrune(a *console) *cobra.Command {
	var p pruning
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete the cached replies that no run has used lately",
		Long: `Delete the cached replies that no run has used lately, and give the space back.
It says what it will delete, and on a terminal asks first. Labels, and runs that
are still going, are never deleted.`,
		Example: "  assay cache prune\n  assay cache prune --older-than 6mo --runs --dry-run\n  assay cache prune --all --yes",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			age, words, err := parseAge(p.olderThan)
			if err != nil {
				return err
			}
			p.cutOff = time.Now().Add(-age)
			p.scope = fmt.Sprintf("what is older than %s, before %s", words, p.cutOff.Format("2006-01-02 15:04:05 MST"))
			if p.all {
				// Another machine's clock may have stamped an entry ahead of this one's.
				p.cutOff, p.scope = time.Now().AddDate(100, 0, 0), "the whole cache"
			}
			return a.withCache(cmd.Context(), func(ctx context.Context, st *store.Store, page *report.Page) error {
				return a.prune(ctx, &p, st, page)
			})
		},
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

// prune prints the plan at once, and leaves what it did on page.
func (a *console) prune(ctx context.Context, p *pruning, st *store.Store, page *report.Page) error {
	plan, anything, err := p.plan(ctx, st)
	if err == nil {
		err = plan.Print(a.stdout)
	}
	if err != nil {
		return err
	}
	if p.dryRun || anything && !p.yes && !a.confirm(ctx, "Delete them?") {
		page.Line(report.Plain, "Nothing was deleted.")
		return ctx.Err()
	}
	before, err := st.Size(ctx)
	if err != nil {
		return err
	}
	pruned, err := st.PruneCache(ctx, p.cutOff)
	if err != nil {
		return err
	}
	page.Line(report.Plain, "Deleted %s.", report.Count(int(pruned), "cached response"))
	if p.runs {
		if pruned, err = st.PruneRuns(ctx, p.cutOff); err != nil {
			return err
		}
		page.Line(report.Plain, "Deleted %s.", report.Count(int(pruned), "stored run"))
	}
	// The deletion stands, and the store uses the space again, so this is no failure.
	if err := st.Compact(ctx); err != nil && ctx.Err() == nil {
		a.say("warning: the space was not given back (%s); prune again later", err)
	}
	after, err := st.Size(ctx)
	if err != nil {
		return errors.Join(err, ctx.Err())
	}
	page.Line(report.Plain, "Freed %s; the store takes %s.", kilobytes(max(0, before-after)), kilobytes(after))
	return describeCache(ctx, st, page)
}

// plan says what is going to be deleted, and whether that is anything.
func (p *pruning) plan(ctx context.Context, st *store.Store) (page *report.Page, anything bool, err error) {
	responses, err := st.CountUnused(ctx, p.cutOff)
	if err != nil {
		return nil, false, err
	}
	var counts []string
	count := func(n int, noun string) { counts, anything = append(counts, report.Count(n, noun)), anything || n > 0 }
	count(responses, "cached response")
	var old store.Prunable
	if p.runs {
		if old, err = st.Prunable(ctx, p.cutOff); err != nil {
			return nil, false, err
		}
		if count(len(old.Runs), "stored run"); old.Unfinished > 0 {
			counts[len(counts)-1] += fmt.Sprintf(" (%s unfinished)", report.Thousands(old.Unfinished))
		}
		count(old.Documents[gate.DocumentKind], "report")
		count(old.Documents[pairwise.DocumentKind], "comparison")
		if len(old.Journals) > 0 {
			count(len(old.Journals), "leftover journal")
		}
	}
	page = &report.Page{}
	page.Line(report.Plain, "Pruning %s.", p.scope)
	page.Line(report.Plain, "To delete from %s: %s.", st, strings.Join(counts, ", "))
	for _, id := range old.Live {
		page.Line(report.Plain, "%s is still running, so it stays.", id)
	}
	return page, anything, nil
}

// confirm asks a question whose default is no. With no terminal there is nobody to ask, and the answer is yes.
func (a *console) confirm(ctx context.Context, question string) bool {
	if file, ok := a.stdin.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return true
	}
	fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	lines := make(chan string)
	go sendLines(ctx, a.stdin, lines)
	select {
	case answer := <-lines:
		return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
	case <-ctx.Done():
		return false
	}
}

// ageUnits gives each unit's name, and the hours of those that time.ParseDuration lacks.
var ageUnits = map[string]struct {
	name  string
	hours float64
}{
	"s": {"second", 0}, "m": {"minute", 0}, "h": {"hour", 0},
	"d": {"day", 24}, "w": {"week", 7 * 24}, "mo": {"month", 30 * 24}, "y": {"year", 365 * 24},
}

// parseAge reads a duration, which may also be in days, weeks, months or years, and gives it in words too.
func parseAge(text string) (age time.Duration, words string, _ error) {
	if number, ok := strings.CutSuffix(text, "M"); ok && number != "" && strings.Trim(number, "0123456789.") == "" {
		return 0, "", flagProblem(fmt.Sprintf("--older-than %q could mean minutes or months", text),
			fmt.Sprintf("write %[1]sm for %[1]s minutes, or %[1]smo for %[1]s months", number))
	}
	var parts []string
	spelled := regexp.MustCompile(`[0-9.]+[^0-9.]*`).ReplaceAllStringFunc(text, func(part string) string {
		suffix := strings.TrimLeft(part, "0123456789.")
		number := strings.TrimSuffix(part, suffix)
		n, err := strconv.ParseFloat(number, 64)
		unit, known := ageUnits[suffix]
		switch {
		case !known || err != nil:
			parts = append(parts, part)
			return part
		case n != 1:
			unit.name += "s"
		}
		if parts = append(parts, number+" "+unit.name); unit.hours > 0 {
			return fmt.Sprintf("%fh", n*unit.hours)
		}
		return part
	})
	age, err := time.ParseDuration(spelled)
	if err != nil || age < 0 {
		return 0, "", flagProblem(fmt.Sprintf("--older-than %q is not a length of time", text),
			"write a number and a unit: s, m (minutes), h, d, w, mo (months) or y, as in 12h or 6mo")
	}
	return age, strings.Join(parts, " "), nil
}
