package web

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/web/index"
)

// storedRun is a run's header, with the index of its cases.
type storedRun struct {
	*eval.Run
	cases  *index.Index
	meta   runMeta
	report store.Document
	// version changes whenever the run or its report does.
	version string
}

func (r storedRun) indexKey() store.IndexKey { return store.IndexKey{Owner: r.ID, Name: "cases"} }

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
func (s *site) readRunHeader(ctx context.Context, id string) (run storedRun, err error) {
	if run.Run, err = s.Store.Run(ctx, id); err != nil {
		return run, err
	}
	reports, err := s.listReports(ctx, run.Suite)
	if err != nil {
		return run, err
	}
	run.report = reports[id]
	results, err := s.Store.ResultsVersion(ctx, id)
	run.version = eval.Fingerprint(indexVersion, run.Status, run.Samples, run.Setup.Resumed, results, run.report.CreatedAt)
	return run, err
}

// openRun returns the request's run. With errNotIndexed it still returns the header.
func (s *site) openRun(r *http.Request) (run storedRun, err error) {
	if run, err = s.readRunHeader(r.Context(), r.PathValue("run")); err == nil {
		err = s.checkIndexed(r, run.indexKey(), run.version, run.Run)
	}
	if err != nil {
		return run, err
	}
	fill := func(ctx context.Context, b *index.Builder) (runMeta, error) {
		return s.indexRun(ctx, run.Run, run.report, b)
	}
	run.cases, run.meta, err = index.Open(r.Context(), s.indexes, run.indexKey(), run.version, fill)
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
		item.Alias, item.Keys[randomKey] = labelAlias(item.Row.(listRow).LabelKey), shuffleKey(run.ID, item.ID)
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

// maxSamplesToWaitFor is the size of a run whose index takes about half a second to build.
const maxSamplesToWaitFor = 4000

// waitParameter asks for a page however long its index takes.
const waitParameter = "wait"

// errNotIndexed means that a page is not to wait for its index. It shows what it can, and then updates itself from waitingURL.
var errNotIndexed = errors.New("not indexed yet")

func waitingURL(r *http.Request) string { return requestURL(r).with(waitParameter, "1").String() }

// checkIndexed returns errNotIndexed for a first view of large runs. A request for a search, a filter or a later page waits.
func (s *site) checkIndexed(r *http.Request, key store.IndexKey, version string, runs ...*eval.Run) error {
	large := slices.ContainsFunc(runs, func(run *eval.Run) bool {
		return run.Samples > maxSamplesToWaitFor || run.Progress != nil && run.Progress.Done > maxSamplesToWaitFor
	})
	query := r.URL.Query()
	waits := slices.ContainsFunc([]string{waitParameter, "q", "tag", "sort", "page", "at"}, query.Has) || query.Has("show") &&
		!query.Has("id")
	if large && !waits && r.Method == http.MethodGet && !s.indexes.Has(r.Context(), key, version) {
		return errNotIndexed
	}
	return nil
}
