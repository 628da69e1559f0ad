package eval

// ForBaseline returns the output as a baseline keeps it: with no thoughts, and of its tokens only the total.
func (o *Output) ForBaseline() Output {
	lean := *o
	lean.Thoughts = ""
	if total, _, _ := o.TokenCounts(); total != nil && !o.ZeroTokens {
		lean.InputTokens, lean.OutputTokens = 0, 0
	}
	return lean
}
