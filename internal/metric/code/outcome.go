package code

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/sandbox"
)

// outcomeKind is how a program ended. The harnesses write these words.
type outcomeKind string

const (
	passed          outcomeKind = "passed"
	assertionFailed outcomeKind = "assertion"
	programError    outcomeKind = "error"
	timedOut        outcomeKind = "time-out"
	limitExceeded   outcomeKind = "limit"
	// invalidTest means that the case's tests are wrong, so it becomes an error and not a score.
	invalidTest outcomeKind = "unusable"
)

const maxDetailLength = 400

// outcome is how a program ended, and why.
type outcome struct {
	kind   outcomeKind
	detail string
}

// String gives a score's reason.
func (o outcome) String() string {
	detail := strings.Join(strings.Fields(o.detail), " ")
	// The conversion to runes replaces any bytes of the program's output that are not UTF-8.
	return string(o.kind) + ": " + eval.Clip(string([]rune(detail)), maxDetailLength)
}

// readOutcome reads the result of a finished job. A harness reports with one line, "MARKER kind detail". If the detail or the
// whole report is missing, explain looks for a reason in what the program printed.
func readOutcome(result sandbox.Result, marker string, limits sandbox.Limits, explain func(printed string) string) (outcome, error) {
	if result.Exceeded != "" {
		return limitOutcome(result.Exceeded, limits), nil
	}
	_, report, reported := bytes.Cut(result.Stdout, []byte(marker+" "))
	line, _, _ := strings.Cut(string(report), "\n")
	word, detail, _ := strings.Cut(line, " ")
	o := outcome{outcomeKind(word), detail}
	switch {
	case o.kind == passed && result.OK():
		return o, nil
	case o.kind == invalidTest:
		return outcome{}, fmt.Errorf("the case's test %s", detail)
	case !reported || o.kind == passed:
		o = outcome{programError, fmt.Sprintf("the program ended with exit code %d before its tests did", result.ExitCode)}
		if why := cmp.Or(explain(string(result.Stderr)), lastLine(result.Stderr)); why != "" {
			o.detail += ": " + why
		}
	case o.detail == "":
		o.detail = cmp.Or(explain(string(result.Stdout)+string(result.Stderr)), "a test failed")
	}
	if limit := limitInMessage(o.detail); o.kind == programError && limit != "" {
		o = outcome{limitExceeded, limitOutcome(limit, limits).detail + " (" + o.detail + ")"}
	}
	return o, nil
}

func limitOutcome(which sandbox.Limit, limits sandbox.Limits) outcome {
	defaults := sandbox.DefaultLimits()
	switch which {
	case sandbox.Time:
		return outcome{timedOut, fmt.Sprintf("still running after %v", limits.Time)}
	case sandbox.Memory:
		return outcome{limitExceeded, fmt.Sprintf("more than %d MiB of memory", limits.MemoryBytes>>20)}
	case sandbox.Processes:
		return outcome{limitExceeded, fmt.Sprintf("more than %d processes and threads", limits.Processes)}
	case sandbox.Output:
		return outcome{limitExceeded, fmt.Sprintf("more than %d MiB of output", cmp.Or(limits.OutputBytes, defaults.OutputBytes)>>20)}
	default:
		return outcome{limitExceeded, fmt.Sprintf("more than %d MiB of files", cmp.Or(limits.ScratchBytes, defaults.ScratchBytes)>>20)}
	}
}

// limitInMessage returns the limit that an error message says was reached, in any of the languages, or "". It changes only the
// reason of a failure, never a score.
func limitInMessage(detail string) sandbox.Limit {
	switch detail = strings.ToLower(detail); {
	case containsAny(detail, "memoryerror", "out of memory", "cannot allocate memory", "allocation failed"):
		return sandbox.Memory
	case containsAny(detail, "resource temporarily unavailable", "eagain", "can't start new thread", "failed to create new os thread"):
		return sandbox.Processes
	case containsAny(detail, "no space left on device", "file too large"):
		return sandbox.Scratch
	}
	return ""
}

func containsAny(s string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(s, phrase) })
}

func lastLine(printed []byte) string {
	printed = bytes.TrimSpace(printed)
	return string(printed[bytes.LastIndexByte(printed, '\n')+1:])
}

// linesContaining returns a function that joins the first few printed lines that contain one of the phrases.
func linesContaining(phrases ...string) func(string) string {
	return func(printed string) string {
		var found []string
		for line := range strings.Lines(printed) {
			if len(found) < 3 && containsAny(line, phrases...) {
				found = append(found, strings.TrimSpace(line))
			}
		}
		return strings.Join(found, "; ")
	}
}
