package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/web/index"
)

// The states of a case. Each is a filter, and a badge in lists, as each kind of failure is too.
const (
	stateBroken   = "broken"
	stateFixed    = "fixed"
	stateFlaky    = "flaky"
	stateErrored  = "errored"
	stateMustPass = "must pass"
	stateAdded    = "added"
	stateEdited   = "edited"
	stateRemoved  = "removed"
	// stateOutOfBounds is that of the cases behind a failed min or max.
	stateOutOfBounds       = "out of bounds"
	stateNotRetrieved      = "not retrieved"
	stateRetrievedButWrong = "retrieved but wrong"
	// stateOutputChanged has no badge, because too many cases would show it.
	stateOutputChanged = "output changed"
)

var (
	caseStates = []string{
		stateBroken, stateOutOfBounds, stateFixed, stateFlaky, stateNotRetrieved, stateRetrievedButWrong,
		stateOutputChanged, stateAdded, stateEdited, stateRemoved, stateErrored, stateMustPass,
	}
	stateTones = map[string]string{
		stateBroken: toneBad, stateOutOfBounds: toneBad, stateFixed: toneGood,
		stateFlaky: toneUnsure, stateErrored: toneUnsure,
	}
)

// The sort keys that are not metrics. No metric can have these names.
const (
	worstKey  = "(worst)"
	randomKey = "(random)"
	// latencyKey is the column of a case's mean latency.
	latencyKey = "latency_ms"
)

func tagGroup(tag string) string      { return "tag:" + tag }
func labelGroup(metric string) string { return "label:" + metric }

// listRow is a case or a match as a list shows it. Indexes store it as JSON.
type listRow struct {
	// Ref identifies the item in its page's URL. If it is empty, ID does.
	ID, Ref                 string   `json:",omitempty"`
	Input, Output, Expected string   `json:",omitempty"`
	States                  []string `json:",omitempty"`
	// Scores and Before hold the means over the case's samples, in this run and in the earlier one.
	Scores, Before map[string]float64 `json:",omitempty"`
	// Outputs has one for each candidate of a comparison.
	Outputs []string `json:",omitempty"`
	// LabelKey is the key under which a label of the item is stored.
	LabelKey string `json:"Label,omitempty"`
}

// resultRange locates a case's samples among its run's results.
type resultRange struct {
	First int
	Count int `json:"Draws"`
}

// caseDetail is what an index stores for a case's page.
type caseDetail struct {
	Now, Before resultRange
	State       string           `json:",omitempty"`
	Change      *gate.CaseChange `json:",omitempty"`
	History     eval.History     `json:",omitempty"`
}

// caseSamples holds a case's samples in one run. The zero value means that the run lacks the case.
type caseSamples struct {
	first   int
	results []eval.Result
}

// caseData is one case: its samples in this run and in the earlier one, and how it changed.
type caseData struct {
	now, before caseSamples
	// state and change come from a gate report. They are empty if no report mentions the case.
	state  string
	change *gate.CaseChange
	// A case that is out of bounds may be in another state too. Its state is stateOutOfBounds only if it is in none.
	outOfBounds bool
	history     eval.History
}

// changesByCase returns a function that gives what a report says about a case. r may be nil.
func changesByCase(r *gate.Report) func(caseID string) caseData {
	if r == nil {
		return func(string) caseData { return caseData{} }
	}
	found, outOfBounds := map[string]caseData{}, map[string]bool{}
	for i, changes := range [][]gate.CaseChange{r.OutOfBounds, r.Flaky, r.Fixed, r.Broken} {
		for j, c := range changes {
			found[c.CaseID] = caseData{state: []string{stateOutOfBounds, stateFlaky, stateFixed, stateBroken}[i], change: &changes[j]}
		}
	}
	for _, c := range r.OutOfBounds {
		outOfBounds[c.CaseID] = true
	}
	unshared := map[string]string{}
	for state, ids := range map[string][]string{stateAdded: r.Dataset.Added, stateEdited: r.Dataset.Edited} {
		for _, id := range ids {
			unshared[id] = state
		}
	}
	return func(id string) caseData {
		c := found[id]
		if c.outOfBounds = outOfBounds[id]; unshared[id] == "" {
			c.history = r.Histories.Of(id)
		} else if c.state != stateBroken {
			c.state = unshared[id]
		}
		return c
	}
}

// firstSample returns the case's first sample in this run, or in the earlier run if the case was removed.
func (c caseData) firstSample() *eval.Result {
	if len(c.now.results) == 0 {
		return &c.before.results[0]
	}
	return &c.now.results[0]
}

func (c caseData) states(run *eval.Run) (states []string) {
	split := eval.NewWrongAnswers(run.Definitions)
	some := func(is func(eval.Result) bool) bool { return slices.ContainsFunc(c.now.results, is) }
	holds := map[string]bool{
		stateErrored:       some(func(r eval.Result) bool { return r.Errored() }),
		stateOutOfBounds:   c.outOfBounds,
		stateMustPass:      c.firstSample().MustPass,
		stateOutputChanged: len(c.before.results) > 0 && len(c.now.results) > 0 && !slices.Equal(c.before.outputs(), c.now.outputs()),
	}
	for i := range c.now.results {
		holds[blameStates[split.Blame(&c.now.results[i])]] = true
	}
	for _, state := range caseStates {
		if holds[state] || state == c.state {
			states = append(states, state)
		}
	}
	return append(states, detect.ForRun(run).KindsOf(c.now.results)...)
}

// outputs returns the different outputs of the samples, sorted.
func (d caseSamples) outputs() (texts []string) {
	for i := range d.results {
		texts = append(texts, d.results[i].TextWithCalls())
	}
	return slices.Compact(slices.Sorted(slices.Values(texts)))
}

// means averages each score, and the latency, over the samples that have it.
func (d caseSamples) means() map[string]float64 {
	values := map[string][]float64{}
	for _, r := range d.results {
		for name, v := range r.Scores {
			values[name] = append(values[name], v)
		}
		if r.LatencyMS != nil {
			values[latencyKey] = append(values[latencyKey], *r.LatencyMS)
		}
	}
	means := make(map[string]float64, len(values))
	for name, all := range values {
		means[name], _ = stats.MeanOf(all).Value()
	}
	return means
}

// worstSample returns the sample with the lowest NormalizedScore, and the mean of that score over all samples.
func (d caseSamples) worstSample(definitions []eval.Definition) (worst *eval.Result, mean float64) {
	for i := range d.results {
		r := &d.results[i]
		mean += r.NormalizedScore(definitions) / float64(len(d.results))
		if worst == nil || r.NormalizedScore(definitions) < worst.NormalizedScore(definitions) {
			worst = r
		}
	}
	return worst, mean
}

// indexItem returns the case's entry in a list of run's cases.
// With sortByChange, its sort keys are the changes since the earlier run instead of the scores.
func (c caseData) indexItem(run *eval.Run, sortByChange bool) index.Item {
	first := c.firstSample()
	worst, _ := c.now.worstSample(run.Definitions)
	worst = cmp.Or(worst, first)
	r := listRow{
		ID: first.CaseID, Input: snippet(eval.LastTurn(first.Input)), Output: snippet(cmp.Or(worst.Error, worst.TextWithCalls())),
		States: c.states(run), Scores: c.now.means(), Before: c.before.means(),
		LabelKey: eval.Fingerprint(first.CaseID, first.CaseHash, first.TextWithCalls()),
		Expected: snippet(strings.Join(expectedAnswers(first.Expected), " / ")),
	}
	item := index.Item{
		ID: r.ID, Row: r, Groups: slices.Clone(r.States), Keys: map[string]float64{},
		Detail: caseDetail{
			resultRange{c.now.first, len(c.now.results)}, resultRange{c.before.first, len(c.before.results)}, c.state, c.change, c.history,
		},
		Text: slices.Concat([]string{r.ID, eval.InputText(first.Input), eval.Text(first.Expected)}, first.Tags),
	}
	for _, result := range slices.Concat(c.now.results, c.before.results) {
		item.Text = append(item.Text, result.TextWithCalls(), result.Error)
		for _, note := range result.Notes {
			item.Text = append(item.Text, note.Reason)
		}
	}
	for _, tag := range first.Tags {
		if _, counted := run.ByTag[tag]; counted {
			item.Groups = append(item.Groups, tagGroup(tag))
		}
	}
	for _, name := range columnNames(run) {
		now, scored := r.Scores[name]
		if before, had := r.Before[name]; scored && sortByChange && had {
			item.Keys[name] = now - before
		} else if scored && !sortByChange {
			item.Keys[name] = now
		}
	}
	item.Keys[worstKey] = c.worstKey(run.Definitions, sortByChange)
	return item
}

// worstKey sorts broken cases first, and then by the case's scores or by their change.
func (c caseData) worstKey(definitions []eval.Definition, byChange bool) float64 {
	_, goodness := c.now.worstSample(definitions)
	if byChange {
		old, was := c.before.worstSample(definitions)
		if goodness -= was; old == nil || len(c.now.results) == 0 {
			goodness = 0
		}
	}
	if c.state == stateBroken {
		goodness -= 10
	}
	return goodness
}

// columnNames lists the metrics that a list of cases shows and can be sorted by.
func columnNames(run *eval.Run) []string {
	names := metricNames(mainMetrics(run.Definitions, len(run.Definitions)))
	if _, timed := run.Metrics[eval.P50Latency]; timed {
		names = append(names, latencyKey)
	}
	return names
}

// shuffleKey returns a sort key that looks random, but is always the same for this list and item.
func shuffleKey(list, item string) float64 { return float64(xxhash.Sum64String(list+"/"+item) >> 11) }

func snippet(text string) string {
	return strings.Join(strings.Fields(eval.Clip(strings.TrimSpace(text), 160)), " ")
}
