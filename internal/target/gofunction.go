package target

import (
	"context"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
)

// GoFunction is an application in assay's own process. It gets the case as a Python function does, and returns as JSON what one
// may. It must limit its own time, and recover its own panics.
type GoFunction func(ctx context.Context, fields map[string]any) (answer []byte, err error)

type goCaller struct{ *application }

func (goCaller) describe() (string, []string)    { return "go function", nil }
func (goCaller) preflight(context.Context) error { return nil }
func (goCaller) close() error                    { return nil }

func (g goCaller) call(ctx context.Context, call Call, q renderedPrompt) (eval.Output, error) {
	fields := g.fields(call, q, "")
	fields["prompt"] = q.prompt
	began := time.Now()
	answer, err := g.Go(ctx, fields)
	latency := max(time.Since(began), time.Microsecond)
	if err != nil {
		// The function's own deadline must fail this sample, and not look like the end of the run.
		return eval.Output{}, errors.New(err.Error())
	}
	output, err := readAnswer(gjson.ParseBytes(answer))
	output.LatencyMS = milliseconds(latency)
	return output, err
}
