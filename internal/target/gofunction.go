package target

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/subprocess"
)

// GoFunction is an application in assay's own process. It gets the case as a Python function does, and returns what one may.
type GoFunction func(ctx context.Context, fields map[string]any) (answer any, err error)

type goCaller struct{ *application }

func (goCaller) describe() (string, []string)    { return "go function", nil }
func (goCaller) preflight(context.Context) error { return nil }
func (goCaller) close() error                    { return nil }

func (g goCaller) call(ctx context.Context, call Call, q renderedPrompt) (_ eval.Output, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, g.timeout, subprocess.TimeoutError(g.timeout))
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the function panicked: %v", cause)
		}
	}()
	fields := g.fields(call, q, "")
	fields["prompt"] = q.prompt
	began := time.Now()
	answer, err := g.Go(ctx, fields)
	latency := max(time.Since(began), time.Microsecond)
	if err != nil {
		// The function's own deadline must fail this sample, and not look like the end of the run.
		return eval.Output{}, errors.New(err.Error())
	}
	output, err := readAnswer(gjson.Parse(eval.Text(answer)))
	output.LatencyMS = milliseconds(latency)
	return output, err
}
