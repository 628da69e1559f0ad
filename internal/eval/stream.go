package eval

import "iter"

// EachResult yields the run's results, whether it holds them or streams them. wanted is as in ResultStream.
func (r *Run) EachResult(wanted func(caseID string) bool) iter.Seq2[*Result, error] {
	if r.Results == nil && r.Stream != nil {
		return r.Stream(wanted)
	}
	return func(yield func(*Result, error) bool) {
		for i := range r.Results {
			if (wanted == nil || wanted(r.Results[i].CaseID)) && !yield(&r.Results[i], nil) {
				return
			}
		}
	}
}

// AllResults returns a copy of the run's results, whether it holds them or streams them.
func (r *Run) AllResults() (results []Result, err error) {
	for result, err := range r.EachResult(nil) {
		if err != nil {
			return nil, err
		}
		results = append(results, *result)
	}
	return results, nil
}
