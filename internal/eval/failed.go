package eval

// passMark is how far up its scale a passing score is, as 4 is on a scale from 1 to 5.
const passMark = 0.75

// Failed reports whether a sample ended in an error, or has a main value under three quarters of its scale.
func (r *Result) Failed(definitions []Definition) bool {
	for i := range definitions {
		d := &definitions[i]
		if value, ok := r.Scores[d.Name]; ok && d.Main && d.Max > d.Min && d.Normalize(value) < passMark-1e-9 {
			return true
		}
	}
	return r.Errored()
}
