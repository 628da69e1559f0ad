package code

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/sandbox"
)

// kind is how a program ended. The harnesses write these words.
type kind string

const (
	passed    kind = "passed"
	assertion kind = "assertion"
	failure   kind = "error"
	timeout   kind = "time-out"
	limit     kind = "limit"
	// unusable means that the case's tests are wrong, so it becomes an error and not a score.
	unusable kind = "unusable"
)

const longestDetail = 400

// verdict is how a program ended, and why.
type verdict struct {
	kind   kind
	detail string
}

// String gives a score's reason.
func (v verdict) String() string {
	detail := strings.Join(strings.Fields(v.detail), " ")
	// The conversion to runes replaces any bytes of the program's output that are not UTF-8.
	return string(v.kind) + ": " + text.Clip(string([]rune(detail)), longestDetail)
}

// judge reads the result of a finished job. A harness reports with one line, "MARKER kind detail". If the detail or the
// whole report is missing, explain looks for a reason in what the program printed.
func judge(result sandbox.Result, mark string, limits sandbox.Limits, explain func(printed string) string) (verdict, error) {
	if result.Exceeded != "" {
		return exceeded(result.Exceeded, limits), nil
	}
	_, report, reported := bytes.Cut(result.Stdout, []byte(mark+" "))
	line, _, _ := strings.Cut(string(report), "\n")
	word, detail, _ := strings.Cut(line, " ")
	v := verdict{kind(word), detail}
	switch {
	case v.kind == passed && result.OK():
		return v, nil
	case v.kind == unusable:
		return verdict{}, fmt.Errorf("the case's test %s", detail)
	case !reported || v.kind == passed:
		v = verdict{failure, fmt.Sprintf("the program ended with exit code %d before its tests did", result.ExitCode)}
		if why := cmp.Or(explain(string(result.Stderr)), lastLine(result.Stderr)); why != "" {
			v.detail += ": " + why
		}
	case v.detail == "":
		v.detail = cmp.Or(explain(string(result.Stdout)+string(result.Stderr)), "a test failed")
	}
	if refused := refusal(v.detail); v.kind == failure && refused != "" {
		v = verdict{limit, exceeded(refused, limits).detail + " (" + v.detail + ")"}
	}
	return v, nil
}

func exceeded(which sandbox.Limit, limits sandbox.Limits) verdict {
	defaults := sandbox.DefaultLimits()
	switch which {
	case sandbox.Time:
		return verdict{timeout, fmt.Sprintf("still running after %v", limits.Time)}
	case sandbox.Memory:
		return verdict{limit, fmt.Sprintf("more than %d MiB of memory", limits.MemoryBytes>>20)}
	case sandbox.Processes:
		return verdict{limit, fmt.Sprintf("more than %d processes and threads", limits.Processes)}
	case sandbox.Output:
		return verdict{limit, fmt.Sprintf("more than %d MiB of output", cmp.Or(limits.OutputBytes, defaults.OutputBytes)>>20)}
	default:
		return verdict{limit, fmt.Sprintf("more than %d MiB of files", cmp.Or(limits.ScratchBytes, defaults.ScratchBytes)>>20)}
	}
}

// refusal returns the limit that an error message says was reached, in any of the languages, or "". It changes only the
// reason of a failure, never a score.
func refusal(detail string) sandbox.Limit {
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

// linesWith returns a function that joins the first few printed lines that contain one of the phrases.
func linesWith(phrases ...string) func(string) string {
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
