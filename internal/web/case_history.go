package web

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/report"
)

// maxMarks is how many scores of one recording a history draws.
const maxMarks = 20

// metricHistory shows a case's scores for one metric in each recording of the baseline, and then in this run.
type metricHistory struct {
	Metric, Sentence string
	Groups           []scoreGroup
}

// scoreGroup is the scores of one recording, of this run or of the gate's retries.
type scoreGroup struct {
	Caption, Title string
	Now            bool
	Marks          []badge
	LeftOut        int
}

func newScoreGroup(caption string, scores []float64, d eval.Definition, passFail bool) scoreGroup {
	g := scoreGroup{Caption: caption, LeftOut: max(len(scores)-maxMarks, 0)}
	for _, score := range scores[:len(scores)-g.LeftOut] {
		mark := badge{report.Score(score), tonePlain}
		if passFail && score == d.Worst() {
			mark = badge{"✕", toneBad}
		} else if passFail {
			mark = badge{"✓", toneGood}
		}
		g.Marks = append(g.Marks, mark)
	}
	return g
}

// newMetricHistory draws past, whose last list belongs to the last of recordings. recordings may be too few, or none.
func newMetricHistory(d eval.Definition, past [][]float64, recordings []eval.Recording, now, retries []float64) metricHistory {
	passFail := d.PassFail(slices.Concat(slices.Concat(past...), now, retries))
	h := metricHistory{Metric: d.Name}
	for i, scores := range past {
		g := newScoreGroup("before", scores, d, passFail)
		if at := len(recordings) - len(past) + i; at >= 0 {
			r := recordings[at]
			g.Caption, g.Title = r.StartedAt.UTC().Format("2 Jan"), "Run "+r.RunID+", "+formatTime(r.StartedAt)
			if r.Accepted != "" {
				g.Caption, g.Title = g.Caption+", accepted", g.Title+". Accepted: "+r.Accepted
			}
		}
		h.Groups = append(h.Groups, g)
	}
	for i, scores := range [][]float64{now, retries} {
		if g := newScoreGroup([]string{"this run", "retries"}[i], scores, d, passFail); len(scores) > 0 {
			g.Now = true
			h.Groups = append(h.Groups, g)
		}
	}
	return h
}

// pastScores returns a listed case's scores in each recording.
func pastScores(c *gate.CaseChange) [][]float64 {
	if len(c.OldScores) == 0 {
		return c.EarlierScores
	}
	return append(slices.Clip(c.EarlierScores), c.OldScores)
}

// histories returns the case's history for each metric that has one. For the metric under which the gate listed the
// case, it shows the gate's own scores, since those include the retries and any new scoring of the baseline.
func (c caseData) histories(run *eval.Run, recordings []eval.Recording) (all []metricHistory) {
	if own := c.firstSample().History; recordings == nil && own != nil && len(c.now.results) > 0 { // The run is itself a baseline.
		c.history, recordings = own, run.Recordings
	}
	if recordings == nil && c.change == nil {
		return nil
	}
	for _, d := range run.Definitions {
		var now, retries []float64
		for _, r := range c.now.results {
			if score, ok := r.Scores[d.Name]; ok {
				now = append(now, score)
			}
		}
		past := c.history[d.Name]
		sentence := gate.DescribeHistory(past, now, d)
		if listed := c.change; listed != nil && listed.Metric == d.Name {
			past, retries = pastScores(listed), listed.NewScores[min(len(now), len(listed.NewScores)):]
			sentence = strings.TrimPrefix(report.CaseHistory(*listed), d.Name+" ")
		}
		if len(past) > 0 {
			h := newMetricHistory(d, past, recordings, now, retries)
			h.Sentence = sentence
			all = append(all, h)
		}
	}
	return all
}

// flakySection lists the flakiest cases as something to fix.
type flakySection struct {
	Cases        []flakyCase
	Total        int
	Href, Advice string
}

type flakyCase struct {
	gate.CaseChange
	Href   string
	Scores metricHistory
}

func (v *verdict) flakySection(run *eval.Run, l *listing) *flakySection {
	if v == nil || len(v.Flaky) == 0 {
		return nil
	}
	s := &flakySection{Total: v.FlakyCases, Href: l.showHref(stateFlaky), Advice: report.FlakyAdvice}
	for _, c := range v.Flaky {
		d, _ := run.Definition(c.Metric)
		scores := newMetricHistory(d, pastScores(&c), v.recordings(), c.NewScores, nil)
		s.Cases = append(s.Cases, flakyCase{c, l.showing(stateFlaky).itemHref(c.CaseID, -1), scores})
	}
	return s
}
