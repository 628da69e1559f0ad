package eval

// passMark is how far up its scale a passing score is, as 4 is on a scale from 1 to 5.
const passMark = 0.75

// Failed reports whether a sample ended in an error, or has a main value that does not pass: one that misses its metric's min,
// or with no min is under three quarters of its scale.
func (r *Result) Failed(definitions []Definition) bool {
	for i := range definitions {
		d := &definitions[i]
		value, ok := r.Scores[d.Name]
		if !ok || !d.Main || d.Max <= d.Min {
			continue
		}
		mark := passMark
		if d.PassAt != nil {
			mark = d.Normalize(*d.PassAt)
		}
		if d.Normalize(value) < mark-1e-9 {
			return true
		}
	}
	return r.Errored()
}
