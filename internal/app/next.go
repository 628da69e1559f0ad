package app

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
)

var plainWord = lazy.Regexp(`^[\p{L}\p{N}_./:=@+,-]+$`)

// nextSteps returns the commands that a reader of this result most likely wants to type, the likeliest first.
func (r *runState) nextSteps(v report.View) (steps []report.NextStep) {
	add := func(purpose, command string, flags ...string) {
		steps = append(steps, report.NextStep{Purpose: purpose, Command: r.commandLine(command, flags...)})
	}
	readsBaseline, writesBaseline := r.baselineFlags("--baseline"), r.baselineFlags("--output")
	full := r.Options.Pick.IsZero()
	switch {
	case v.Recorded != "":
		add("To check a change against it", "test", readsBaseline...)
	case v.Gate == nil:
		if len(v.Worst) > 0 && len(r.Options.Pick.Cases) != 1 && r.OutputsFile == "" {
			add("To see the worst case in full", "run", "--case", v.Worst[0].CaseID, "--verbose")
		}
		if len(v.Run.Failures) > 0 {
			command := slices.Concat([]string{"assay", "failures", v.Run.ID}, r.GlobalFlags)
			steps = append(steps, report.NextStep{Purpose: "To see examples of each kind of failure", Command: shellLine(command)})
		}
	case v.Gate.Passed:
		if !full {
			add("To check every case", "test", readsBaseline...)
		} else if v.Gate.Baseline == nil {
			add("To record a baseline", "baseline", writesBaseline...)
		}
	case r.recordsBaseline():
		add("To accept the change", "baseline", append(writesBaseline, "--resume", "--accept", "REASON")...)
	default:
		if broken := v.Gate.Broken; len(broken) > 0 && len(r.Options.Pick.Cases) != 1 {
			add("To see a broken case in full", "run", "--case", broken[0].CaseID, "--verbose")
		}
		failed := func(worst eval.Result) bool { return worst.Failed(v.Run.Definitions) }
		if r.Options.Command == runner.TestCommand &&
			(len(v.Gate.Broken)+len(v.Gate.OutOfBounds) > 0 || slices.ContainsFunc(v.Worst, failed)) {
			add("To run only the cases that failed", "test", append(readsBaseline, "--failed")...)
		}
		if v.Gate.Baseline != nil {
			add("To accept the change", "baseline", append(writesBaseline, "--accept", "REASON")...)
		}
	}
	return steps
}

// baselineFlags returns the flags that lead another command to this run's baseline. flag is the one that names a file there.
func (r *runState) baselineFlags(flag string) []string {
	switch {
	case r.BaselineDir != "":
		return []string{"--baseline-dir", r.BaselineDir}
	case r.Gate.Baseline == "" || sameFile(r.Gate.Baseline, baselineOf(r.job.Suite, "")):
		return nil
	}
	return []string{flag, r.Gate.Baseline}
}

// commandLine returns a command on this run's suite and target, as it is typed in a POSIX shell.
func (r *runState) commandLine(command string, flags ...string) string {
	words := []string{"assay", command}
	if !r.OnlySuite {
		words = append(words, r.Config)
	}
	if variant := r.Options.Variant; variant != "" {
		words = append(words, "--variant", variant)
	}
	if model := r.Options.Model; model != "" {
		words = append(words, "--model", model)
	}
	return shellLine(slices.Concat(words, flags, r.GlobalFlags))
}

func shellLine(words []string) string {
	for i, word := range words {
		words[i] = ShellWord(word)
	}
	return strings.Join(words, " ")
}

// ShellWord quotes a word for a POSIX shell, if it needs that.
func ShellWord(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
