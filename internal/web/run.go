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
	about  aboutRun
	report store.Document
}

// aboutRun is what only a pass over all of a run's results can tell.
type aboutRun struct {
	Verdict *verdict
	Levels  levels
}

// levels counts each value's scores by whole number from the bottom of its scale.
// A value that has any other score, or a long scale, is absent.
type levels map[string][]int

func newLevels(definitions []eval.Definition) levels {
	l := levels{}
	for _, d := range definitions {
		if span := d.Max - d.Min; span >= 1 && span <= 10 && !d.AggregateOnly {
			l[d.Name] = make([]int, int(span)+1)
		}
	}
	return l
}

func (l levels) count(definitions []eval.Definition, results []eval.Result) {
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

// header returns a run without its results, with its listed report if it has one, and a stamp that changes whenever either does.
func (s *site) header(ctx context.Context, id string) (run storedRun, stamp string, err error) {
	if run.Run, err = s.Store.Run(ctx, id); err != nil {
		return run, "", err
	}
	reports, err := s.reports(ctx, run.Suite)
	if err != nil {
		return run, "", err
	}
	run.report = reports[id]
	mark, err := s.Store.ResultsMark(ctx, id)
	return run, eval.Fingerprint(indexVersion, run.Status, run.Samples, run.Setup.Resumed, mark, run.report.CreatedAt), err
}

func (s *site) openRun(ctx context.Context, id string) (storedRun, error) {
	run, stamp, err := s.header(ctx, id)
	if err != nil {
		return run, err
	}
	run.cases, run.about, err = index.Open(ctx, s.shelf, index.Source[aboutRun]{
		Key: store.IndexKey{Owner: id, Name: "cases"}, Stamp: stamp,
		Fill: func(ctx context.Context, b *index.Builder) (aboutRun, error) {
			return s.indexRun(ctx, run.Run, run.report, b)
		},
	})
	return run, err
}

func (s *site) indexRun(ctx context.Context, run *eval.Run, listed store.Document, b *index.Builder) (aboutRun, error) {
	full, err := readDocument[gate.Report](ctx, s.Store, listed)
	if err != nil {
		return aboutRun{}, err
	}
	about, found := aboutRun{newVerdict(full), newLevels(run.Definitions)}, findings(full)
	for d, err := range byCase(s.results(ctx, run.ID)) {
		if err != nil {
			return about, err
		}
		c := found[d.results[0].CaseID]
		c.now = d
		item := c.item(run, false)
		item.Keys[randomKey] = shuffled(run.ID, item.ID)
		for _, value := range run.Definitions {
			if worthLabelling(value, c.first()) {
				item.Groups = append(item.Groups, labelGroup(value.Name))
			}
		}
		if err := b.Add(item); err != nil {
			return about, err
		}
		about.Levels.count(run.Definitions, d.results)
	}
	return about, nil
}

func (s *site) results(ctx context.Context, runID string) iter.Seq2[eval.Result, error] {
	return func(yield func(eval.Result, error) bool) {
		for line, err := range s.Store.ResultLines(ctx, runID) {
			var r eval.Result
			if err == nil {
				r, err = runfile.Decode(line)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

// runPage is the data of a run's page, and of the file.
type runPage struct {
	Run      *eval.Run
	Killed   bool
	Verdict  *verdict
	Breakage *breakage
	Figures  *figures
	List     *listing
	// Difference is set in a file that was given a baseline.
	Difference *difference
	// Actions lead to other pages about the run.
	Actions []link
}

// killed reports whether a run's process died before it could store how far it got.
func (s *site) killed(ctx context.Context, run *eval.Run) (bool, error) {
	if run.Status != eval.Running {
		return false, nil
	}
	alive, err := s.Store.Locked(ctx, run.ID)
	return !alive, err
}

func (s *site) run(r *http.Request) (*page, error) {
	run, err := s.openRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	p := &runPage{Run: run.Run, Verdict: run.about.Verdict, List: caseListing(placeOf(r), run.Run)}
	if p.Killed, err = s.killed(r.Context(), run.Run); err != nil {
		return nil, err
	}
	p.Figures, p.Breakage = newFigures(run.Run, run.about.Levels, p.List), p.Verdict.breakage(p.List)
	if v := p.Verdict; v != nil && v.Baseline != nil {
		// A baseline often comes from a file that another machine recorded.
		if _, err := s.Store.Run(r.Context(), v.Baseline.RunID); err == nil {
			p.Actions = append(p.Actions, link{Text: "Compare with the baseline", Href: diffPlace(v.Baseline.RunID, run.ID).String()})
		}
	}
	if slices.ContainsFunc(run.Definitions, func(d eval.Definition) bool { return d.Judge != "" && run.cases.Groups[labelGroup(d.Name)] > 0 }) {
		p.Actions = append(p.Actions, link{Text: "Label outputs", Href: runPlace(run.ID).below("label").String()})
	}
	return &page{template: "run", data: p, Title: run.Suite + " · run " + run.ID, Section: "history"}, p.List.read(r.Context(), run.cases)
}
