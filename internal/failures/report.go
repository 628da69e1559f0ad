package failures

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/stats"
)

// Report is the kinds of failure in a run, as assay failures writes them.
type Report struct {
	Format int    `json:"format"`
	RunID  string `json:"run_id,omitempty"`
	Suite  string `json:"suite"`
	// Cases counts the cases that were answered, which the shares are of. Failed counts those in any kind or in NoKind.
	Cases  int `json:"cases"`
	Failed int `json:"failed"`
	// Repeats is the most samples that one case has. A case is in a kind if any of its samples is.
	Repeats int `json:"repeats"`
	// Scored is false if no metric has scored the outputs.
	Scored bool `json:"scored"`
	// Judge is empty if no model was called on.
	Judge string `json:"judge,omitempty"`
	// Kinds has the commonest first.
	Kinds []Kind `json:"kinds"`
	// NoKind is the failures that fit no kind, and NotJudged the samples on which the judge's call failed.
	// Errored is the cases with no answer or no score. Its share is of all cases. Each is nil if it has no case.
	NoKind    *Kind `json:"no_kind,omitempty"`
	NotJudged *Kind `json:"not_judged,omitempty"`
	Errored   *Kind `json:"errored,omitempty"`
	// Baseline is nil unless the run was compared with one.
	Baseline *Comparison `json:"baseline,omitempty"`
}

// Kind is one kind of failure, with its share of the cases and that share's 95% interval.
type Kind struct {
	Name string `json:"name"`
	// Judged marks a kind that a judge proposed, and Description is the judge's.
	Judged      bool      `json:"judged,omitzero"`
	Description string    `json:"description,omitempty"`
	Count       int       `json:"count"`
	Share       float64   `json:"share"`
	Low         float64   `json:"low"`
	High        float64   `json:"high"`
	Cases       []string  `json:"cases"`
	Examples    []Example `json:"examples"`
	// Metric is an entry for the suite's metrics that fails a sample of this kind. If the suite has one, MeasuredBy names it instead.
	Metric     string `json:"metric,omitempty"`
	MeasuredBy string `json:"measured_by,omitempty"`
}

// Report sums the survey up. proposed are the kinds of a Grouping that has been applied, if there is one.
func (s *Survey) Report(proposed []ProposedKind) *Report {
	r := &Report{Format: eval.Format, RunID: s.Run.ID, Suite: s.Run.Suite, Scored: s.scored, Kinds: []Kind{}}
	ids := map[string][]string{}
	for _, c := range s.cases {
		failed := false
		for kind := range c.samples {
			ids[kind], failed = append(ids[kind], c.id), failed || kind != errored && (kind != notJudged || s.scored)
		}
		if r.Cases, r.Repeats = r.Cases+min(c.answered, 1), max(r.Repeats, c.answered); failed {
			r.Failed++
		}
	}
	newKind := func(name string, of int) *Kind {
		share, _ := stats.Share(len(ids[name]), of)
		return &Kind{
			Name: strings.TrimSpace(name), Count: len(ids[name]), Share: share.Value, Low: share.Low, High: share.High,
			Cases: ids[name], Examples: s.examples[name],
		}
	}
	for name := range ids {
		switch kind := newKind(name, r.Cases); name {
		case noKind:
			r.NoKind = kind
		case notJudged:
			r.NotJudged = kind
		case errored:
			r.Errored = newKind(name, len(s.cases))
		default:
			s.addGuard(kind, proposed)
			r.Kinds = append(r.Kinds, *kind)
		}
	}
	slices.SortFunc(r.Kinds, func(a, b Kind) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
	return r
}

func (s *Survey) addGuard(kind *Kind, proposed []ProposedKind) {
	if i := indexOf(proposed, kind.Name); i >= 0 {
		kind.Judged, kind.Description = true, proposed[i].Description
	}
	switch builtIn := slices.Contains(detect.Kinds(), kind.Name); {
	case builtIn && s.measuredBy[kind.Name] != "":
		kind.MeasuredBy = s.measuredBy[kind.Name]
	case builtIn:
		kind.Metric = detect.Guard(kind.Name)
	default:
		kind.Metric = judgeGuard(kind)
	}
}

// templateMarks would make a rubric run as a template, or take in an environment variable.
var templateMarks = strings.NewReplacer("{", "(", "}", ")")

func judgeGuard(kind *Kind) string {
	words := strings.FieldsFunc(strings.ToLower(kind.Name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	rubric := "Score 0 if the output has this fault, and otherwise 1. The fault: " + kind.Name + ". " + kind.Description
	return fmt.Sprintf("{type: llm_judge, name: %s, scale: [0, 1], rubric: %q}",
		strings.Join(append([]string{"free_of"}, words...), "_"), templateMarks.Replace(strings.TrimSpace(rubric)))
}
