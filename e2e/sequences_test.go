//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/pgtest"
)

// TestRandomSequencesOfCommands plays commands on one store, beside a plain list of what each run should be.
func TestRandomSequencesOfCommands(t *testing.T) {
	skipIfShort(t, "runs hundreds of commands")
	t.Parallel()
	for seed := range 3 + *moreSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			pgtest.OnBothStores(t, func(t *testing.T, location string) {
				s := newSequence(t, location, 2*seed+uint64(strings.Count(location, "postgres://")))
				for range 30 {
					s.runCommand(nil)
				}
			})
		})
	}
}

const (
	sequenceCases = 12
	// firstBroken is the first case that the planted regression gets wrong.
	firstBroken = 4
	// Input is free and each answer fills max_tokens, so a call costs its worst case and the cap has no slack to hide in.
	sequenceCallUSD = 10e-6
)

// expectedRun is what the test knows of a stored run.
type expectedRun struct {
	folder, command, variant string
	limit                    int
	finished, live           bool
	capCalls                 int
	keys                     []string // of the commands that worked on it
}

type sequence struct {
	*project
	random   *rand.Rand
	fake     *fakellm.Server
	model    *pausableModel
	broken   map[string]bool // by folder
	runs     []*expectedRun  // oldest first
	commands int
}

func newSequence(t *testing.T, location string, seed uint64) *sequence {
	s := &sequence{random: rand.New(rand.NewPCG(seed, 13)), fake: fakellm.New(t, nil), broken: map[string]bool{}}
	s.project = newProject(t, append(s.fake.Env(), "ASSAY_STORE="+location)...)
	// An answer starts with its system prompt, which shows whose it is.
	s.model = newPausableModel(s.fake, func(c fakellm.Call) fakellm.Reply {
		answer := wrongBelow(0)
		if strings.Contains(c.System, "broken") {
			answer = wrongFrom(firstBroken)
		}
		return fakellm.Reply{Text: c.System + " " + answer(c).Text, Tokens: llm.Tokens{Input: 10, Output: 10}}
	})
	for _, folder := range []string{"billing", "search"} {
		s.write(folder+"/cases.jsonl", quizCases(sequenceCases))
		s.writeSuite(folder)
		s.assay(0, "baseline", "--config", folder+"/suite.yaml", "--output", folder+"/base.json")
		s.runs = append(s.runs, &expectedRun{folder: folder, command: "baseline", finished: true, capCalls: 1000})
	}
	return s
}

func (s *sequence) prompt(folder, variant string) string {
	return folder + "-" + variant + map[bool]string{true: "-broken", false: "-sound"}[s.broken[folder]]
}

func (s *sequence) writeSuite(folder string) {
	s.write(folder+"/suite.yaml", strings.Replace(quizSuite, "input: 1, output: 2", "input: 0, output: 1", 1)+fmt.Sprintf(
		"metrics: [contains]\nmax_concurrency: 3\nparams: {max_tokens: 10}\nsystem_prompt: %s\nvariants: {a: {system_prompt: %s}}\n",
		s.prompt(folder, ""), s.prompt(folder, "a")))
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// runCommand runs one command, which may be stopped, or have another run while it waits. during is the run that waits for this one.
func (s *sequence) runCommand(during *expectedRun) {
	r := s.random
	run := &expectedRun{
		folder: oneOf(r, "billing", "billing", "search"), command: oneOf(r, "run", "run", "baseline"), variant: oneOf(r, "", "", "a"),
		limit: oneOf(r, 0, 0, 0, 2, 10), capCalls: oneOf(r, 1000, 1000, 8, 20),
	}
	resume := r.IntN(2) == 0
	if during != nil && r.IntN(2) == 0 {
		run.folder, run.command, run.variant, run.limit = during.folder, during.command, during.variant, 0
	} else if during == nil && r.IntN(4) == 0 {
		s.broken[run.folder] = !s.broken[run.folder]
		s.writeSuite(run.folder)
	}
	s.commands++
	file := fmt.Sprintf("run-%d.json", s.commands)
	args := []string{"run", "--config", run.folder + "/suite.yaml", "--output", file, "--baseline", run.folder + "/base.json"}
	if run.command == "baseline" {
		file, run.limit = run.folder+"/base.json", 0
		args = []string{"baseline", "--config", run.folder + "/suite.yaml", "--output", file}
	}
	if run.variant != "" {
		args = append(args, "--variant", run.variant)
	}
	if run.limit != 0 {
		args = append(args, "--limit", fmt.Sprint(run.limit))
	}
	if resume {
		args = append(args, "--resume")
		chosen := s.choose(run)
		if chosen == nil || chosen.live {
			s.t.Log(args, "is refused")
			s.assay(2, args...)
			return
		}
		chosen.limit = max(chosen.limit, run.limit)
		chosen.capCalls += oneOf(r, 0, 0, 1000)
		run = chosen
	} else {
		s.runs = append(s.runs, run)
	}
	args = append(args, "--max-cost", fmt.Sprint(float64(run.capCalls)*sequenceCallUSD))

	run.live, run.finished = true, false
	cmd := s.model.start(s.project, r.IntN(sequenceCases+4), args...)
	run.keys = append(run.keys, cmd.key)
	event := oneOf(r, "none", "kill", "Ctrl-C", "another command")
	s.t.Log(args, "meets", event)
	switch {
	case !cmd.running():
	case event == "kill":
		cmd.signal(os.Kill)
	case event == "Ctrl-C":
		cmd.signal(os.Interrupt)
	case event == "another command" && during == nil:
		s.runCommand(run)
	}
	code := cmd.wait()
	run.live, run.finished = false, code == 0 || code == 1 || code == 4
	s.check(run, file, code, cmd.printed.String())
}

// choose is the manual's rule for --resume.
func (s *sequence) choose(given *expectedRun) *expectedRun {
	sameLimit := func(r *expectedRun) bool { return given.limit == 0 || r.limit == given.limit }
	for _, matches := range []func(*expectedRun) bool{
		func(r *expectedRun) bool { return r.variant == given.variant && sameLimit(r) },
		func(r *expectedRun) bool { return r.variant == given.variant },
		func(*expectedRun) bool { return given.variant == "" },
	} {
		var newest *expectedRun
		for _, r := range slices.Backward(s.runs) {
			narrows := given.limit != 0 && (r.limit == 0 || r.limit > given.limit)
			if r.folder != given.folder || r.command != given.command || narrows || !matches(r) {
				continue
			}
			if !r.finished {
				return r
			}
			if newest == nil {
				newest = r
			}
		}
		if newest != nil {
			return newest
		}
	}
	return nil
}

func (s *sequence) check(run *expectedRun, file string, code int, printed string) {
	s.t.Helper()
	fail := func(format string, args ...any) {
		s.t.Helper()
		s.t.Fatalf("%s (exit %d)\n%s", fmt.Sprintf(format, args...), code, printed)
	}
	calls := len(slices.DeleteFunc(s.fake.Calls(), func(c fakellm.Call) bool { return !slices.Contains(run.keys, c.Key()) }))
	if calls > run.capCalls {
		fail("the provider received %d calls, and the cap allows %d", calls, run.capCalls)
	}
	regressed := s.broken[run.folder] && (run.limit == 0 || run.limit > firstBroken)
	switch {
	case code == 2 || code == 3 && run.capCalls >= 1000:
		fail("the command had no reason to stop")
	case code == 0 && regressed:
		fail("the gate passed a planted regression")
	case (code == 1 || code == 4) && !regressed:
		fail("the gate did not pass a sound run")
	}
	for _, folder := range []string{"billing", "search"} {
		base := s.json(folder + "/base.json")
		wrong := runFileError(base, sequenceCases, 3, folder+"-"+base.Get("variant").Str+"-sound")
		if wrong != "" || base.Get("status").Str != "complete" {
			fail("%s/base.json is damaged: %s", folder, wrong)
		}
	}
	if run.command == "run" && (s.exists(file) || run.finished) {
		cases := map[bool]int{true: sequenceCases, false: run.limit}[run.limit == 0]
		if wrong := runFileError(s.json(file), cases, 1, s.prompt(run.folder, run.variant)); wrong != "" {
			fail("%s %s", file, wrong)
		}
	}
}

// runFileError says how a file claims more than it holds, or holds answers to another prompt. It is empty if it does neither.
func runFileError(file gjson.Result, cases, repeats int, prompt string) string {
	rows, seen, sum := file.Get("per_case_results").Array(), map[string]bool{}, 0.0
	var first gjson.Result
	for _, row := range rows {
		seen[row.Get("case_id").Str+"/"+row.Get("draw").Raw] = true
		scores := row.Get("scores")
		if row.Get("draw").Int() == 0 {
			first = scores
		} else if !scores.Exists() && file.Get("format").Int() > 1 {
			scores = first // A baseline holds equal scores once.
		}
		sum += scores.Get("contains").Num
		if same := row.Get("same_as"); same.Exists() && seen[row.Get("case_id").Str+"/"+same.Raw] {
			continue // A baseline holds equal outputs once.
		}
		if output := row.Get("output").Str; !strings.HasPrefix(output, prompt+" ") {
			return fmt.Sprintf("holds the answer %q, which is not to the prompt %q", output, prompt)
		}
	}
	samples, mean := int(file.Get("samples").Int()), file.Get("metrics.contains").Num
	switch {
	case len(rows) != samples || len(seen) != samples:
		return fmt.Sprintf("claims %d samples, and holds %d rows of %d samples", samples, len(rows), len(seen))
	case file.Get("status").Str == "complete" && samples != cases*repeats:
		return fmt.Sprintf("claims to be complete with %d of %d samples", samples, cases*repeats)
	case fmt.Sprintf("%.6f", mean*float64(samples)) != fmt.Sprintf("%.6f", sum):
		return fmt.Sprintf("claims a mean of %g, and its %d rows sum to %g", mean, samples, sum)
	}
	return ""
}
