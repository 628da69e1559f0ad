package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/store"
)

// earlierUsageKey is the journal key for the usage of a run that finished and was then resumed.
// Finishing dropped the journal that had recorded that usage.
const earlierUsageKey = "earlier-bill"

// SharedCap puts several runs, and the judge calls that compare them, under one cost cap. It is named after the first id that
// is opened with it, so a resumed command finds what they all spent. The zero value is ready to use.
type SharedCap struct{ name string }

// NewSharedCap returns the cap with this name, and whatever was spent under it before.
func NewSharedCap(name string) *SharedCap { return &SharedCap{name} }

// CapGroup names the accounts that share the run's cost cap, or is "".
func (x *Execution) CapGroup() string { return x.Calls.account.Group() }

func (s *SharedCap) groupName(id string) string {
	if s == nil {
		return ""
	}
	s.name = cmp.Or(s.name, id)
	return s.name
}

// pastSpending is what a run has already paid for, according to its journal and its header.
type pastSpending struct {
	// earlierUsage was recorded in a journal that was dropped when the run finished.
	earlierUsage []eval.Usage
	models       *pipeline.Stack
	app          *sampler
}

// readPastSpending reads what the run with this id has paid for. stack must already be restored from the journal.
func readPastSpending(
	ctx context.Context, st *store.Store, id string, journal pipeline.Journal, stack *pipeline.Stack,
) (*pastSpending, error) {
	r := &pastSpending{models: stack, app: &sampler{journal: journal}}
	if err := r.app.restoreUsage(ctx); err != nil {
		return nil, err
	}
	if stored, found, err := journal.Get(ctx, earlierUsageKey); err != nil {
		return nil, err
	} else if found {
		return r, json.Unmarshal(stored, &r.earlierUsage)
	}
	if len(r.models.Usage())+len(r.app.Usage()) > 0 {
		return r, nil
	}
	run, err := st.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	for _, u := range run.Usage {
		if u.LostCalls, u.LostMaxUSD = 0, nil; u.Calls > 0 { // The account still has the lost calls.
			r.earlierUsage = append(r.earlierUsage, u)
		}
	}
	return r, nil
}

// spentUSD returns the amount that counts against a cost cap.
func (r *pastSpending) spentUSD(models llm.Catalog) float64 {
	usd := r.models.WorstCaseUSD() + eval.KnownUSD(r.app.Usage())
	for _, u := range r.earlierUsage {
		if price, known := models.Price(u.Model); u.CostUSD == nil && known {
			usd += max(u.KnownCostUSD, price.Cost(llm.Tokens{Input: u.InputTokens, Output: u.OutputTokens}))
		} else {
			usd += eval.KnownUSD([]eval.Usage{u})
		}
	}
	return usd
}

// openAccount takes over the run's account from earlier processes. A process without a cost cap recorded its spending only in the
// journal. So if there is a cap now, openAccount adds that spending, for this run and for all that share the cap.
func (c *Calls) openAccount(ctx context.Context, st *store.Store, models llm.Catalog, id string) error {
	ids, err := c.account.Open(ctx)
	if err != nil {
		return err
	}
	own, err := readPastSpending(ctx, st, id, c.journal, c.Stack)
	if err != nil {
		return err
	}
	if err := c.saveEarlierUsage(ctx, own.earlierUsage); err != nil || !c.capped {
		return err
	}
	for _, member := range ids {
		paid := own
		if member != id {
			if paid, err = readOtherRunSpending(ctx, st, models, member); err != nil {
				return err
			}
		}
		if err := st.Account(member, "").SetAtLeast(ctx, paid.spentUSD(models), paid.app.maxAnswerUSD); err != nil {
			return err
		}
	}
	return nil
}

func readOtherRunSpending(ctx context.Context, st *store.Store, models llm.Catalog, id string) (*pastSpending, error) {
	journal, err := st.Journal(ctx, id, 1) // never written, so there is nothing to close
	if err != nil {
		return nil, err
	}
	stack := pipeline.New(pipeline.Config{Models: models, Journal: journal})
	if err := stack.Restore(ctx); err != nil {
		return nil, err
	}
	return readPastSpending(ctx, st, id, journal, stack)
}

// saveEarlierUsage copies a finished run's usage into its new journal, before the run's header is replaced.
func (c *Calls) saveEarlierUsage(ctx context.Context, usage []eval.Usage) error {
	if c.earlierUsage = usage; len(usage) == 0 {
		return nil
	}
	stored, err := json.Marshal(usage)
	if err != nil {
		return err
	}
	return errors.Join(c.journal.Put(ctx, earlierUsageKey, stored), c.journal.Flush(ctx))
}

// AddLostCalls adds the lost calls to usage: those that gave no reply but may have been billed, in this process or an earlier one.
func (c *Calls) AddLostCalls(ctx context.Context, usage []eval.Usage) ([]eval.Usage, error) {
	lost, err := c.account.LostCalls(context.WithoutCancel(ctx))
	for _, r := range lost {
		i := slices.IndexFunc(usage, func(u eval.Usage) bool { return u.Role == r.Role && u.Model == r.Model })
		if i < 0 {
			i, usage = len(usage), append(usage, eval.Usage{Role: r.Role, Model: r.Model, CostUSD: new(0.0)})
		}
		if usage[i].LostCalls = r.Calls; r.Bounded {
			usage[i].LostMaxUSD = &r.USD
		}
	}
	return usage, err
}
