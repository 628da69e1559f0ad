package gate

import (
	"context"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/eval"
)

// maxRecordings is how many recordings a baseline holds, counting its own.
const maxRecordings = 5

// NextBaseline returns next as the baseline that replaces previous, which may be nil. The result has Best, and
// streams next's results with each case's history. An edited case, and a value whose definition changed, start afresh.
func NextBaseline(ctx context.Context, previous, next *eval.Run) (*eval.Run, error) {
	d := newDecision(Input{Baseline: previous, Current: next, Gate: next.Gate})
	if err := d.readRuns(ctx); err != nil {
		return nil, err
	}
	baseline := *next
	baseline.Best, baseline.Recordings = d.bestValues(), nil
	values := d.valuesWithHistory()
	if len(values) == 0 {
		return &baseline, nil
	}
	replayed := d.replaysBaseline(values)
	if baseline.Recordings = slices.Clone(previous.Recordings); !replayed {
		baseline.Recordings = last(append(baseline.Recordings, recordingOf(previous)), maxRecordings-1)
	}
	byID := make(map[string]*pair, len(d.shared))
	for _, p := range d.shared {
		byID[p.id] = p
	}
	baseline.Results = nil
	baseline.Stream = func(wanted func(string) bool) iter.Seq2[*eval.Result, error] {
		return func(yield func(*eval.Result, error) bool) {
			lastID := ""
			for r, err := range next.EachResult(wanted) {
				if err == nil && r.CaseID != lastID && byID[r.CaseID] != nil {
					r = new(*r)
					r.History, lastID = d.nextHistory(byID[r.CaseID], values, replayed), r.CaseID
				}
				if !yield(r, err) {
					return
				}
			}
		}
	}
	return &baseline, nil
}

func last[T any](all []T, n int) []T { return all[max(len(all)-n, 0):] }

func recordingOf(run *eval.Run) eval.Recording {
	r := eval.Recording{RunID: run.ID, StartedAt: run.StartedAt, Accepted: run.Accepted, Times: map[string]float64{}}
	for _, rule := range Rules(run.Gate, run.Definitions) {
		if ms, ok := run.Metrics[rule.Metric]; ok && eval.IsPercentile(rule.Metric) {
			r.Times[rule.Metric] = math.Round(ms)
		}
	}
	return r
}

// valuesWithHistory names the values whose scores in the baseline are evidence about the current run. Under a prefilter
// they are not, since its low scores are more likely to be judged.
func (d *decision) valuesWithHistory() (values []string) {
	if len(d.shared) == 0 || d.legacy || !d.parsedAlike() {
		return nil
	}
	for _, value := range d.sampler.plain {
		now, _ := d.Current.Definition(value.name)
		before, had := d.Baseline.Definition(value.name)
		if had && !definitionChanged(d.Baseline, now) && before.Audit == 0 && now.Audit == 0 &&
			!skippedByNoJudge(now, d.Baseline) && !slices.Contains(d.rescored, value.name) {
			values = append(values, value.name)
		}
	}
	return values
}

// replaysBaseline reports whether most of the current outputs are the baseline's own again: recorded, cached or
// scored again. They then take its place, since counting one sample twice would make a flaky case look steady.
func (d *decision) replaysBaseline(values []string) bool {
	setup, replayed := d.Current.Setup, 0
	sameRun := setup.OutputsOf != "" || d.Current.ID != "" && d.Current.ID == d.Baseline.ID
	for _, p := range d.shared {
		// Of a live target's answers, only those from a batch or from the cache have no latency.
		fresh := !sameRun && (setup.Batch || !math.IsNaN(p.current[0].times[eval.Latency]))
		if fresh || !p.sameOutputs() {
			continue
		}
		rejudged := func(value string) bool { return !p.baseline[0].mark(value).sameValue(p.current[0].mark(value)) }
		if replayed++; setup.Kind == eval.RecordedTarget && !sameRun && slices.ContainsFunc(values, rejudged) {
			return false // All that can vary is the judge, and it was asked afresh.
		}
	}
	return 2*replayed > len(d.shared)
}

func (d *decision) nextHistory(p *pair, values []string, replayed bool) (history eval.History) {
	for _, value := range values {
		recordings := p.was.earlier(value, 1)
		if !replayed {
			recordings = append(recordings, rounded(d.scores([]float64{}, p.baseline, value, 1)))
		}
		recordings = last(recordings, maxRecordings-1)
		for len(recordings) > 0 && len(recordings[0]) == 0 {
			recordings = recordings[1:]
		}
		if len(recordings) == 0 {
			continue
		}
		if history == nil {
			history = eval.History{}
		}
		history[value] = recordings
	}
	return history
}

// rounded returns scores as a history keeps them: whole numbers as they are, and others with four digits.
func rounded(scores []float64) []float64 {
	if !slices.ContainsFunc(scores, isFractional) {
		return scores
	}
	short := slices.Clone(scores)
	for i, v := range short {
		if isFractional(v) {
			short[i], _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64)
		}
	}
	return short
}

func isFractional(v float64) bool { return v != math.Trunc(v) }

// recordings returns a case's scores for a value in each recording, the baseline's own last. They are multiplied by sign, and rounded.
func (d *decision) recordings(p *pair, value string, sign float64) (all [][]float64) {
	if p.was == nil {
		return nil
	}
	if slices.Contains(d.remembered, value) {
		all = p.was.earlier(value, sign)
	}
	return append(all, rounded(d.scores([]float64{}, p.baseline, value, sign)))
}

// settled joins a case's recordings since it last changed. It changed where the next few scores are further from
// those before than the scores within any one recording are from each other.
func settled(recordings [][]float64) []float64 {
	all, start, cut, noise := slices.Concat(recordings...), 0, 0, 0.0
	for _, scores := range recordings {
		if len(scores) > 0 {
			noise = max(noise, spread(scores))
		}
	}
	for _, scores := range recordings {
		end := cut + max(len(scores), minBaselineRepeats)
		if cut-start >= minBaselineRepeats && end <= len(all) {
			before, next := all[start:cut], all[cut:end]
			if max(slices.Min(next)-slices.Max(before), slices.Min(before)-slices.Max(next)) > noise {
				start = cut
			}
		}
		cut += len(scores)
	}
	return all[start:]
}
