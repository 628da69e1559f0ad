package alert

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/store"
)

const (
	postTimeout = 10 * time.Second
	// claimDuration is how long other processes leave a message to the one that claimed it, which may have died.
	claimDuration = time.Minute
	maxRetryDelay = 5 * time.Minute
	giveUpAfter   = 24 * time.Hour
)

// Deliver posts the messages that are due. One that fails is retried, less and less
// often, for a day. Only a crash or a lost response can make one arrive twice.
func (w *Watcher) Deliver(ctx context.Context, now time.Time) error {
	for began := time.Now(); ctx.Err() == nil; {
		m, err := w.store.ClaimMessage(ctx, w.config.Suite, now, now.Add(time.Since(began)+claimDuration))
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err == nil { // Shutdown waits for this, or the next start would send the message again.
			err = w.send(context.WithoutCancel(ctx), m, now)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) send(ctx context.Context, m store.Message, now time.Time) error {
	posting, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	defer interrupt.AfterGracePeriod(cancel)()
	err := notify.Webhook(posting, w.config.Getenv(m.Channel), json.RawMessage(m.Body))
	if age := now.Sub(m.CreatedAt); err != nil && age < giveUpAfter {
		w.log.Warn("an alert could not be sent, and will be tried again", "webhook", m.Channel, "cause", err)
		return w.store.PostponeMessage(ctx, m.ID, now.Add(min(max(age, time.Second), maxRetryDelay)))
	}
	if err != nil {
		w.log.Error("an alert could not be sent for a day, and is dropped", "webhook", m.Channel, "cause", err)
	}
	return w.store.DeleteMessage(ctx, m.ID)
}
