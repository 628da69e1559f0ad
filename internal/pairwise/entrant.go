package pairwise

import (
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// entrant is what a tournament keeps of a run. It holds the outputs only of cases in which the runs differ.
type entrant struct {
	NamedRun
	cases []*entry
	byID  map[string]*entry
	// length and cost are those of the answers, the cost for a thousand.
	length, cost stats.Mean
}

// entry is one case of one run.
type entry struct {
	id, hash string
	hashes   eval.Hashes
	// question stands for the input and the expected answer, where there is no hash.
	question string
	// outputs has a hash of each repeat's output. failed means that some repeat has none.
	outputs []uint64
	failed  bool
	// results is nil until load has read them.
	results []*eval.Result
}

func readEntrant(named NamedRun) (*entrant, error) {
	e := &entrant{NamedRun: named, byID: map[string]*entry{}}
	for r, err := range named.Run.EachResult(nil) {
		if err != nil {
			return nil, err
		}
		c := e.byID[r.CaseID]
		if c == nil {
			c = &entry{id: r.CaseID, hash: r.CaseHash, hashes: r.Hashes,
				question: eval.Fingerprint(eval.Text(r.Input), eval.Text(r.Expected))}
			e.byID[c.id], e.cases = c, append(e.cases, c)
		}
		c.outputs = append(c.outputs, xxhash.Sum64String(r.TextWithCalls()))
		if r.Error != "" {
			c.failed = true
			continue
		}
		e.length.Add(float64(utf8.RuneCountInString(r.Text)))
		if r.CostUSD != nil {
			e.cost.Add(1000 * *r.CostUSD)
		}
	}
	return e, nil
}

func (c *entry) sameCase(other *entry) bool {
	identity := func(c *entry) *eval.Result {
		return &eval.Result{CaseHash: c.hash, Hashes: c.hashes, Input: c.question}
	}
	return identity(c).SameCase(identity(other))
}

// load reads the results of some cases.
func (e *entrant) load(ids map[string]bool) error {
	if len(ids) == 0 {
		return nil
	}
	for r, err := range e.Run.EachResult(func(id string) bool { return ids[id] }) {
		if err != nil {
			return err
		}
		e.byID[r.CaseID].results = append(e.byID[r.CaseID].results, r)
	}
	return nil
}

// sharedCases returns the cases that are the same in every run, in the first run's order. Each has an entry for each run.
func sharedCases(runs []*entrant) (shared [][]*entry) {
	for _, first := range runs[0].cases {
		var byRun []*entry
		for _, run := range runs {
			if c := run.byID[first.id]; c != nil && c.sameCase(first) {
				byRun = append(byRun, c)
			}
		}
		if len(byRun) == len(runs) {
			shared = append(shared, byRun)
		}
	}
	return shared
}

// allIdentical reports whether every match on a case is between equal outputs.
func allIdentical(byRun []*entry) bool {
	for a, first := range byRun {
		for _, second := range byRun[a+1:] {
			for repeat := range min(len(first.outputs), len(second.outputs)) {
				if first.failed || second.failed || first.outputs[repeat] != second.outputs[repeat] {
					return false
				}
			}
		}
	}
	return true
}
