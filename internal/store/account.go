package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/assay/assay/internal/eval"
)

// Account is what one run, or one monitored suite, has spent and reserved. Any number of processes may use it at once.
type Account struct {
	store     *Store
	id, group string
	daily     bool
}

// Account returns the account of the run, or other journal, with this id.
// Accounts that were opened in the same group share one cap. An empty group shares with no other account.
func (s *Store) Account(id, group string) *Account { return &Account{store: s, id: id, group: group} }

// Group returns the group that the account was opened in.
func (a *Account) Group() string { return a.group }

// DailyAccount returns a monitored suite's account, which is reset each UTC day.
func (s *Store) DailyAccount(suite string) *Account {
	return &Account{store: s, id: suite, daily: true}
}

func (a *Account) day(at time.Time) string {
	if !a.daily {
		return ""
	}
	return at.UTC().Format(time.DateOnly)
}

// change is tryAll on the account. A cancelled ctx does not stop it, so that the caller always knows what was committed.
func (a *Account) change(ctx context.Context, steps ...step) (bool, error) {
	committed, err := a.store.writer.tryAll(context.WithoutCancel(ctx), steps...)
	return committed, wrapError("recording what is spent", err)
}

const (
	insertSpending = `INSERT INTO spending (suite, day, spent, held, held_at, cap_group, dearest) `
	// othersInGroup takes an account's id and group as $1 and $3.
	othersInGroup = `SELECT coalesce(sum(o.spent + o.held), 0) FROM spending o
		WHERE o.cap_group = $3 AND o.cap_group <> '' AND o.suite <> $1`
)

// Open marks as lost the calls that earlier processes left in flight, so call it only just after taking the run's lock.
// It returns the ids of all the accounts that share this one's cap, its own included.
func (a *Account) Open(ctx context.Context) (ids []string, err error) {
	_, err = a.store.writer.exec(ctx, `UPDATE reservations SET state = 'lost' WHERE account = $1 AND day = '' AND state = 'sent'`, a.id)
	if err == nil {
		_, err = a.store.writer.exec(ctx, insertSpending+`VALUES ($1, '', 0, 0, $3, $2, 0) ON CONFLICT (suite, day)
			DO UPDATE SET held_at = $3, cap_group = coalesce(nullif($2, ''), spending.cap_group)`, a.id, a.group, time.Now().UnixMicro())
	}
	if ids = []string{a.id}; err == nil && a.group != "" {
		ids, err = queryAll(ctx, a.store.reader, scanColumn[string], `SELECT suite FROM spending WHERE cap_group = $1 AND cap_group <> ''`,
			a.group)
	}
	return ids, wrapError("opening the run's account", err)
}

// Reserve commits a reservation unless it could exceed the cap, and reports whether it did. A nil cap refuses nothing.
// It is safe to repeat after an error.
func (a *Account) Reserve(ctx context.Context, r eval.Reservation, capUSD *float64) (bool, error) {
	state := "sent"
	if r.Batched {
		state = "batched"
	}
	if reserved, err := a.insertReservation(ctx, r, state, capUSD); reserved || err != nil {
		return reserved, err
	}
	var earlier int
	err := a.store.reader.queryRow(context.WithoutCancel(ctx), `SELECT count(*) FROM reservations WHERE id = $1`, []any{r.ID}, &earlier)
	return earlier > 0, wrapError("reading what is spent", err)
}

func (a *Account) insertReservation(ctx context.Context, r eval.Reservation, state string, capUSD *float64) (bool, error) {
	room := 1e300
	if capUSD != nil {
		room = *capUSD + eval.CapRoundingUSD - r.USD
	}
	// The account's row comes last, since PostgreSQL keeps it locked from then until the commit.
	return a.change(ctx, requiredStep(`
		INSERT INTO reservations (id, account, day, role, model, calls, usd, bounded, state)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`,
		r.ID, a.id, a.day(r.At), string(r.Role), r.Model, r.Calls, r.USD, r.Bounded, state,
	), requiredStep(insertSpending+`SELECT $1, $2, 0, $4, $5, $3, 0 WHERE (`+othersInGroup+`) <= $6
		ON CONFLICT (suite, day) DO UPDATE SET held = spending.held + $4, held_at = $5
		WHERE spending.spent + spending.held + (`+othersInGroup+`) <= $6`,
		a.id, a.day(r.At), a.group, r.USD, time.Now().UnixMicro(), room,
	))
}

// Finalize replaces a reservation, even a lost one, with what its calls cost. Repeating it changes nothing.
func (a *Account) Finalize(ctx context.Context, r eval.Reservation, usd float64) error {
	_, err := a.change(ctx, requiredStep(`
		UPDATE spending SET spent = spent + $2, held = held - r.usd
		FROM reservations r WHERE r.id = $1 AND spending.suite = r.account AND spending.day = r.day`, r.ID, usd,
	), requiredStep(`DELETE FROM reservations WHERE id = $1`, r.ID))
	return err
}

// MarkLost records that the cost of some calls will never be known, whether or not they were reserved. They stay counted at r.USD.
func (a *Account) MarkLost(ctx context.Context, r eval.Reservation) error {
	marked, err := a.change(ctx, requiredStep(`UPDATE reservations SET state = 'lost' WHERE id = $1`, r.ID))
	if err == nil && !marked {
		_, err = a.insertReservation(ctx, r, "lost", nil)
	}
	if err == nil && a.daily {
		_, err = a.change(ctx, requiredStep(`DELETE FROM reservations WHERE account = $1 AND day < $2`,
			a.id, a.day(r.At.AddDate(0, 0, -1))))
	}
	return err
}

// AddSpent adds the cost of a call that had no reservation.
func (a *Account) AddSpent(ctx context.Context, at time.Time, usd float64) error {
	_, err := a.change(ctx, requiredStep(insertSpending+`VALUES ($1, $2, $3, 0, 0, '', 0)
		ON CONFLICT (suite, day) DO UPDATE SET spent = spending.spent + $3`, a.id, a.day(at), usd))
	return err
}

// SetAtLeast sets a run's spent amount, and the highest cost of one application call, to at least these values.
func (a *Account) SetAtLeast(ctx context.Context, spentUSD, maxAnswerUSD float64) error {
	_, err := a.change(ctx, requiredStep(insertSpending+`VALUES ($1, '', $2, 0, 0, $4, $3) ON CONFLICT (suite, day) DO UPDATE SET
		spent = CASE WHEN spending.spent < $2 THEN $2 ELSE spending.spent END,
		dearest = CASE WHEN spending.dearest < $3 THEN $3 ELSE spending.dearest END`, a.id, spentUSD, maxAnswerUSD, a.group))
	return err
}

// Balance returns the sum of this account and the rest of its group. InFlightUSD is this account's alone.
func (a *Account) Balance(ctx context.Context, at time.Time) (b eval.Balance, err error) {
	err = a.store.reader.queryRow(ctx, `
		SELECT coalesce(sum(spent), 0), coalesce(sum(held), 0), coalesce(max(held_at), 0), coalesce(max(dearest), 0),
			(SELECT coalesce(sum(usd), 0) FROM reservations WHERE account = $1 AND day = $2 AND state = 'sent')
		FROM spending WHERE suite = $1 AND day = $2 OR cap_group = $3 AND cap_group <> ''`,
		[]any{a.id, a.day(at), a.group}, &b.SpentUSD, &b.ReservedUSD, timeColumn{&b.ReservedAt}, &b.MaxAnswerUSD, &b.InFlightUSD)
	return b, wrapError("reading what is spent", err)
}

// LostCalls sums a run's reservations by role and model, leaving out open batches.
// Once the run has stopped making calls, these are the calls that got no reply.
func (a *Account) LostCalls(ctx context.Context) ([]eval.Reservation, error) {
	found, err := queryAll(ctx, a.store.reader, func(rows *sql.Rows, r *eval.Reservation) error {
		return rows.Scan(&r.Role, &r.Model, &r.Calls, &r.USD, &r.Bounded)
	}, `SELECT role, model, CAST(sum(calls) AS BIGINT), sum(usd), min(CASE WHEN bounded THEN 1 ELSE 0 END) = 1 FROM reservations
		WHERE account = $1 AND day = '' AND state <> 'batched' GROUP BY role, model ORDER BY role DESC, model`, a.id)
	return found, wrapError("reading what is spent", err)
}

// Delete deletes a journal's account, unless it shares the cap of a run.
func (a *Account) Delete(ctx context.Context) error {
	var shared int
	err := a.store.reader.queryRow(ctx, `SELECT count(*) FROM spending WHERE suite = $1 AND day = '' AND cap_group NOT IN ('', $1)`,
		[]any{a.id}, &shared)
	if err == nil && shared == 0 {
		err = a.store.writer.execAll(ctx, deleteAccountSteps(a.id)...)
	}
	return wrapError("deleting the account", err)
}

// deleteAccountSteps deletes the account of a run or journal, and that of any comparison or calibration whose group is named after it.
func deleteAccountSteps(id string) []step {
	const accounts = ` FROM spending WHERE day = '' AND (suite = $1 OR cap_group = $1 AND suite NOT IN (SELECT id FROM runs))`
	return []step{
		newStep(`DELETE FROM reservations WHERE day = '' AND account IN (SELECT suite`+accounts+`)`, id),
		newStep(`DELETE`+accounts, id),
	}
}
