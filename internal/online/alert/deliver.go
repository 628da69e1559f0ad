package alert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/assay/assay/internal/store"
)

const (
	postTimeout = 10 * time.Second
	// lease is how long a message stays with a process that may have died sending it.
	lease        = time.Minute
	longestPause = 5 * time.Minute
	giveUpAfter  = 24 * time.Hour
)

// Deliver posts the messages that are due. One that fails is tried again, ever
// less often, for a day. Only a crash or a lost answer can make one arrive twice.
func (w *Watcher) Deliver(ctx context.Context, now time.Time) error {
	for began := time.Now(); ctx.Err() == nil; {
		m, err := w.store.ClaimMessage(ctx, w.config.Suite, now, now.Add(time.Since(began)+lease))
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err == nil { // A shutdown waits, or the next start would send the message again.
			err = w.send(context.WithoutCancel(ctx), m, now)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) send(ctx context.Context, m store.Message, now time.Time) error {
	err := post(ctx, w.config.Getenv(m.Channel), m.Body)
	if age := now.Sub(m.CreatedAt); err != nil && age < giveUpAfter {
		w.log.Warn("an alert could not be sent, and will be tried again", "webhook", m.Channel, "cause", err)
		return w.store.PostponeMessage(ctx, m.ID, now.Add(min(max(age, time.Second), longestPause)))
	}
	if err != nil {
		w.log.Error("an alert could not be sent for a day, and is dropped", "webhook", m.Channel, "cause", err)
	}
	return w.store.DeleteMessage(ctx, m.ID)
}

func post(ctx context.Context, address string, body []byte) (err error) {
	defer func() { // A webhook's URL is its password, and net/http quotes it.
		if quoting, ok := errors.AsType[*url.Error](err); ok {
			err = quoting.Err
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	// Slack redirects an unknown webhook to a page that answers 200.
	client := http.Client{Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %s", response.Status)
	}
	return nil
}
