package web

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/web/index"
)

// What can be said of a case. Each is a filter, and a badge in lists.
const (
	stateBroken   = "broken"
	stateFixed    = "fixed"
	stateFlaky    = "flaky"
	stateErrored  = "errored"
	stateCutOff   = "cut off"
	stateRefused  = "refused"
	stateMustPass = "must pass"
	stateAdded    = "added"
	stateEdited   = "edited"
	stateRemoved  = "removed"
	// stateOutputChanged is a filter only: it is true of too many cases to be news.
	stateOutputChanged = "output changed"
)

var (
	caseStates = []string{
		stateBroken, stateFixed, stateFlaky, stateOutputChanged, stateAdded, stateEdited, stateRemoved,
		stateErrored, stateCutOff, stateRefused, stateMustPass,
	}
	stateTones = map[string]string{
		stateBroken: toneBad, stateFixed: toneGood,
		stateFlaky: toneUnsure, stateErrored: toneUnsure, stateCutOff: toneUnsure, stateRefused: toneUnsure,
	}
)

// The orders that are no metric's. No metric can have these names.
const (
	worstKey  = "(worst)"
	randomKey = "(random)"
	// latencyKey is the column of a case's mean latency.
	latencyKey = "latency_ms"
)

func tagGroup(tag string) string      { return "tag:" + tag }
func labelGroup(metric string) string { return "label:" + metric }

// listRow is a case or a match as a list shows it.
type listRow struct {
	// Ref finds the item's own page, where its ID does not.
	ID, Ref                 string   `json:",omitempty"`
	Input, Output, Expected string   `json:",omitempty"`
	States                  []string `json:",omitempty"`
	// Scores and Before hold the means over the draws, in this run and in the earlier one.
	Scores, Before map[string]float64 `json:",omitempty"`
	// LabelKey is the key under which a label of the item is stored.
	LabelKey string `json:"Label,omitempty"`
}

// resultRange is where a case's draws are among its run's results.
type resultRange struct {
	First int
	Count int `json:"Draws"`
}

// caseDetail is what a case's page starts from.
type caseDetail struct {
	Now, Before resultRange
	Change      *gate.CaseChange `json:",omitempty"`
}

// draws is a case's results in one run. The zero value is a case that the run lacks.
type draws struct {
	first   int
	results []eval.Result
}

// caseData is all that is known of one case.
type caseData struct {
	now, before draws
	// state and change are what a gate found, if anything.
	state  string
	change *gate.CaseChange
}

// byCase gathers results, in which a case's draws stand together.
func byCase(results iter.Seq2[eval.Result, error]) iter.Seq2[draws, error] {
	return func(yield func(draws, error) bool) {
		var d draws
		for r, err := range results {
			if err != nil {
				yield(draws{}, err)
				return
			}
			if len(d.results) > 0 && d.results[0].CaseID != r.CaseID {
				if !yield(d, nil) {
					return
				}
				d = draws{first: d.first + len(d.results)}
			}
			d.results = append(d.results, r)
		}
		if len(d.results) > 0 {
			yield(d, nil)
		}
	}
}

// loadedCases returns the cases of a run whose results are in memory.
func loadedCases(run *eval.Run) (cases []draws) {
	for i, r := range run.Results {
		if i == 0 || r.CaseID != run.Results[i-1].CaseID {
			cases = append(cases, draws{first: i})
		}
		last := &cases[len(cases)-1]
		last.results = run.Results[last.first : i+1]
	}
	return cases
}

// changesByCase returns what a report, which may be nil, says of each case.
func changesByCase(r *gate.Report) map[string]caseData {
	found := map[string]caseData{}
	if r == nil {
		return found
	}
	for state, ids := range map[string][]string{stateAdded: r.Dataset.Added, stateEdited: r.Dataset.Edited} {
		for _, id := range ids {
			found[id] = caseData{state: state}
		}
	}
	for i, changes := range [][]gate.CaseChange{r.Flaky, r.Fixed, r.Broken} {
		for j, c := range changes {
			found[c.CaseID] = caseData{state: []string{stateFlaky, stateFixed, stateBroken}[i], change: &changes[j]}
		}
	}
	return found
}

// firstSample returns the result that stands for the case.
func (c caseData) firstSample() *eval.Result {
	if len(c.now.results) == 0 {
		return &c.before.results[0]
	}
	return &c.now.results[0]
}

func (c caseData) states() (states []string) {
	some := func(is func(eval.Result) bool) bool { return slices.ContainsFunc(c.now.results, is) }
	holds := map[string]bool{
		stateErrored:  some(func(r eval.Result) bool { return r.Errored() }),
		stateCutOff:   some(func(r eval.Result) bool { return r.CutOff }),
		stateRefused:  some(func(r eval.Result) bool { return r.Refused }),
		stateMustPass: c.firstSample().MustPass,
		stateOutputChanged: len(c.before.results) > 0 && len(c.now.results) > 0 &&
			c.before.results[0].InWords() != c.firstSample().InWords(),
	}
	for _, state := range caseStates {
		if holds[state] || state == c.state {
			states = append(states, state)
		}
	}
	return states
}

// means averages each score, and the latency, over the draws that have it.
func (d draws) means() map[string]float64 {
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

// worstSample returns the draw that did worst, and the mean goodness of them all.
func (d draws) worstSample(definitions []eval.Definition) (worst *eval.Result, mean float64) {
	for i := range d.results {
		r := &d.results[i]
		mean += r.Goodness(definitions) / float64(len(d.results))
		if worst == nil || r.Goodness(definitions) < worst.Goodness(definitions) {
			worst = r
		}
	}
	return worst, mean
}

// indexItem describes the case for a list of run's cases. With moves, it sorts by how far each score moved, and not by where it is.
func (c caseData) indexItem(run *eval.Run, sortByChange bool) index.Item {
	first := c.firstSample()
	worst, goodness := c.now.worstSample(run.Definitions)
	worst = cmp.Or(worst, first)
	r := listRow{
		ID: first.CaseID, Input: snippet(eval.LastTurn(first.Input)), Output: snippet(cmp.Or(worst.Error, worst.InWords())),
		States: c.states(), Scores: c.now.means(), Before: c.before.means(),
		LabelKey: eval.Fingerprint(first.CaseID, first.CaseHash, first.InWords()),
		Expected: snippet(strings.Join(expectedAnswers(first.Expected), " / ")),
	}
	item := index.Item{
		ID: r.ID, Row: r, Groups: slices.Clone(r.States), Keys: map[string]float64{},
		Detail: caseDetail{resultRange{c.now.first, len(c.now.results)}, resultRange{c.before.first, len(c.before.results)}, c.change},
		Text:   slices.Concat([]string{r.ID, eval.InputText(first.Input), eval.Text(first.Expected)}, first.Tags),
	}
	for _, result := range slices.Concat(c.now.results, c.before.results) {
		item.Text = append(item.Text, result.InWords(), result.Error)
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
	if sortByChange {
		old, was := c.before.worstSample(run.Definitions)
		if goodness -= was; old == nil || len(c.now.results) == 0 {
			goodness = 0
		}
	}
	if c.state == stateBroken {
		goodness -= 10
	}
	item.Keys[worstKey] = goodness
	return item
}

// columnNames lists the values that stand beside a case, and that cases can be sorted by.
func columnNames(run *eval.Run) []string {
	names := metricNames(mainMetrics(run.Definitions, len(run.Definitions)))
	if _, timed := run.Metrics[eval.P50Latency]; timed {
		names = append(names, latencyKey)
	}
	return names
}

// shuffleKey returns an item's key in a random order that stays the same for its list.
func shuffleKey(list, item string) float64 { return float64(xxhash.Sum64String(list+"/"+item) >> 11) }

func snippet(text string) string {
	return strings.Join(strings.Fields(report.Clip(strings.TrimSpace(text), 160)), " ")
}
