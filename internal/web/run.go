package web

import (
	"context"
	"iter"
	"math"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/web/index"
)

// storedRun is a run's header, with the index of its cases.
type storedRun struct {
	*eval.Run
	cases  *index.Index
	meta   runMeta
	report store.Document
}

// runMeta is what a run's index stores about the whole run, because computing it means reading every result.
type runMeta struct {
	Verdict     *verdict
	ScoreCounts scoreCounts `json:"Levels"`
}

// scoreCounts counts, for each metric, the samples with each whole score, starting from the bottom of its scale.
// It leaves out a metric that has any other score, or a scale of more than ten steps.
type scoreCounts map[string][]int

func newScoreCounts(definitions []eval.Definition) scoreCounts {
	l := scoreCounts{}
	for _, d := range definitions {
		if span := d.Max - d.Min; span >= 1 && span <= 10 && !d.AggregateOnly {
			l[d.Name] = make([]int, int(span)+1)
		}
	}
	return l
}

func (l scoreCounts) add(definitions []eval.Definition, results []eval.Result) {
	for _, r := range results {
		for _, d := range definitions {
			v, scored := r.Scores[d.Name]
			switch step := v - d.Min; {
			case !scored:
			case step == math.Trunc(step) && step >= 0 && step < float64(len(l[d.Name])):
				l[d.Name][int(step)]++
			default:
				delete(l, d.Name)
			}
		}
	}
}

// readRunHeader returns a run without its results, and the listing of its gate report if it has one.
// version changes whenever the run or the report does.
func (s *site) readRunHeader(ctx context.Context, id string) (run storedRun, version string, err error) {
	if run.Run, err = s.Store.Run(ctx, id); err != nil {
		return run, "", err
	}
	reports, err := s.listReports(ctx, run.Suite)
	if err != nil {
		return run, "", err
	}
	run.report = reports[id]
	results, err := s.Store.ResultsVersion(ctx, id)
	return run, eval.Fingerprint(indexVersion, run.Status, run.Samples, run.Setup.Resumed, results, run.report.CreatedAt), err
}

func (s *site) openRun(ctx context.Context, id string) (storedRun, error) {
	run, version, err := s.readRunHeader(ctx, id)
	if err != nil {
		return run, err
	}
	key := store.IndexKey{Owner: id, Name: "cases"}
	run.cases, run.meta, err = index.Open(ctx, s.indexes, key, version, func(ctx context.Context, b *index.Builder) (runMeta, error) {
		return s.indexRun(ctx, run.Run, run.report, b)
	})
	return run, err
}

func (s *site) indexRun(ctx context.Context, run *eval.Run, listed store.Document, b *index.Builder) (runMeta, error) {
	full, err := readDocument[gate.Report](ctx, s.Store, listed)
	if err != nil {
		return runMeta{}, err
	}
	meta, found := runMeta{newVerdict(full, run), newScoreCounts(run.Definitions)}, changesByCase(full)
	for d, err := range s.storedCases(ctx, run.ID) {
		if err != nil {
			return meta, err
		}
		c := found(d.results[0].CaseID)
		c.now = d
		item := c.indexItem(run, false)
		item.Keys[randomKey] = shuffleKey(run.ID, item.ID)
		for _, value := range run.Definitions {
			if canLabel(value, c.firstSample()) {
				item.Groups = append(item.Groups, labelGroup(value.Name))
			}
		}
		if err := b.Add(item); err != nil {
			return meta, err
		}
		meta.ScoreCounts.add(run.Definitions, d.results)
	}
	return meta, nil
}

// storedCases yields a stored run's results, one case at a time. A case's samples are stored next to each other.
func (s *site) storedCases(ctx context.Context, runID string) iter.Seq2[caseSamples, error] {
	return func(yield func(caseSamples, error) bool) {
		var d caseSamples
		for line, err := range s.Store.ResultLines(ctx, runID) {
			var r eval.Result
			if err == nil {
				r, err = runfile.Decode(line)
			}
			if err != nil {
				yield(caseSamples{}, err)
				return
			}
			if len(d.results) > 0 && d.results[0].CaseID != r.CaseID {
				if !yield(d, nil) {
					return
				}
				d = caseSamples{first: d.first + len(d.results)}
			}
			d.results = append(d.results, r)
		}
		if len(d.results) > 0 {
			yield(d, nil)
		}
	}
}

// runPage is the data of a run's page, on the server or in an HTML file.
type runPage struct {
	Run     *eval.Run
	Killed  bool
	Verdict *verdict
	Listed  caseSections
	Summary *runSummary
	List    *listing
	// Difference is set only in an HTML file that was given a baseline.
	Difference *difference
	// Actions lead to other pages about the run.
	Actions []link
}

// wasKilled reports whether a run's process died before it could store how far it got.
func (s *site) wasKilled(ctx context.Context, run *eval.Run) (bool, error) {
	if run.Status != eval.Running {
		return false, nil
	}
	alive, err := s.Store.Locked(ctx, run.ID)
	return !alive, err
}

func (s *site) handleRun(r *http.Request) (*page, error) {
	run, err := s.openRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	p := &runPage{Run: run.Run, Verdict: run.meta.Verdict, List: caseListing(requestURL(r), run.Run)}
	if p.Killed, err = s.wasKilled(r.Context(), run.Run); err != nil {
		return nil, err
	}
	p.Summary, p.Listed = newRunSummary(run.Run, run.meta.ScoreCounts, p.List), p.Verdict.caseSections(run.Run, p.List)
	if v := p.Verdict; v != nil && v.Baseline != nil {
		// A baseline often comes from a file recorded on another machine, so its run may not be in the store.
		if _, err := s.Store.Run(r.Context(), v.Baseline.RunID); err == nil {
			p.Actions = append(p.Actions, link{Text: "Compare with the baseline", Href: diffURL(v.Baseline.RunID, run.ID).String()})
		}
	}
	hasJudgedOutputs := func(d eval.Definition) bool { return d.Judge != "" && run.cases.Groups[labelGroup(d.Name)] > 0 }
	if slices.ContainsFunc(run.Definitions, hasJudgedOutputs) {
		p.Actions = append(p.Actions, link{Text: "Label outputs", Href: runURL(run.ID).child("label").String()})
	}
	return &page{template: "run", data: p, Title: run.Suite + " · run " + run.ID, Section: "history"}, p.List.load(r.Context(), run.cases)
}
