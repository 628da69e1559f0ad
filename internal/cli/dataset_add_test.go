package cli

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/testkit"
)

func TestAskAnswersKeepsWhatWasTypedBeforeTheInputEnded(t *testing.T) {
	c := &console{stdin: strings.NewReader(" Paris \n\n?\n"), stderr: io.Discard}
	samples := make([]production.Sample, 4)
	for i, id := range []string{"answered", "skipped", "left open", "not reached"} {
		samples[i].RequestID = id
	}
	var got []string
	for _, s := range c.askAnswers(t.Context(), samples) {
		got = append(got, s.RequestID+"="+s.Expected)
	}
	testkit.Equal(t, "answers", got, []string{"answered=Paris", "left open="})
}

func TestReadLineStopsWaitingAtCtrlC(t *testing.T) {
	stdin, keyboard := io.Pipe()
	defer keyboard.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, ok := (&console{stdin: stdin}).readLine(ctx)
	testkit.Equal(t, "a line was read", ok, false)
}
