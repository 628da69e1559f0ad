package dataset

import (
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/eval"
)

// firstUse records where an id first appeared. It is small, since there is one for each case.
type firstUse struct {
	line       uint32
	outputHash uint32 // a hash of the outputs and the label, for a case with no id of its own
}

// addRow takes a row of any format to a case.
func (r *reader) addRow(value any, line int) error {
	fields, ok := value.(map[string]any)
	if cells, isList := value.([]any); isList && r.Fields.byPosition() {
		fields, ok = make(map[string]any, len(cells)), true
		for i, cell := range cells {
			fields[strconv.Itoa(i)] = cell
		}
	}
	if !ok {
		return r.rejectRow(r.problem(line, `write it as {"input": "…", "expected": "…"}`,
			"a case must be a map of fields, but this is %s", eval.Quote(eval.Text(value))))
	}
	if r.mapping != nil {
		return r.addMappedRow(fields, line)
	}
	return r.addFields(fields, line)
}

func (r *reader) addFields(fields map[string]any, line int) error {
	if err := r.decodeUsedFields(fields, line); err != nil {
		return r.rejectRow(err)
	}
	// Among rows that have an input, one that lacks it is only a mistake in that row.
	if r.hasInput = r.hasInput || !lacksInput(fields) || r.hasInputColumn(); !r.hasInput {
		return r.rejectRow(r.missingInputProblem(fields, line))
	}
	if r.trials == nil && r.mayBeTrial(fields) {
		r.trials = newTrialIndex()
	}
	if r.trials != nil {
		return r.holdRow(fields, line)
	}
	c, err := r.newCase(fields, line)
	if err != nil {
		return r.rejectRow(err)
	}
	if r.Recorded {
		c.SeparateOutputs()
	}
	return r.addCase(c)
}

func (r *reader) newCase(fields map[string]any, line int) (*eval.Case, error) {
	c, err := eval.NewCaseWith(fields, r.at(line), r.Find)
	switch {
	case err != nil || !r.NeedsInput || c.Has("input"):
	case eval.FirstTurn(c.Fields) != "":
		if !r.uses("turns") {
			return nil, r.problem(line, `add an "input", or add "conversation: {}" to the suite`,
				`case %s has "turns" and no "input"`, eval.Quote(c.ID))
		}
	default:
		return nil, r.problem(line, `add an "input", or give the suite a simulated user: conversation: {user: {model: MODEL}}`,
			`case %s has a "scenario" and no "input"`, eval.Quote(c.ID))
	}
	return c, err
}

func (r *reader) addCase(c *eval.Case) error {
	if r.seen != nil {
		if err := r.registerID(c); err != nil {
			return r.rejectRow(err)
		}
	}
	return r.emit(c, nil)
}

// registerID rejects a duplicate id. If rows without an id have the same input but different outputs, as in a file of labels, it gives
// the later ones a suffix instead.
func (r *reader) registerID(c *eval.Case) error {
	use := firstUse{line: uint32(c.Position.Line)}
	first, taken := r.seen[xxhash.Sum64String(c.ID)]
	if !c.Has("id") {
		use.outputHash = uint32(xxhash.Sum64String(c.Text("output")) + xxhash.Sum64String(c.Text("label"))<<1)
		if withCalls := c.Hashes.WithCalls; withCalls != "" && withCalls != c.Hash {
			use.outputHash += uint32(xxhash.Sum64String(withCalls) << 2)
		}
		if taken && first.outputHash != use.outputHash {
			c.ID = fmt.Sprintf("%s-%08x", c.ID, use.outputHash)
			first, taken = r.seen[xxhash.Sum64String(c.ID)]
		}
	}
	switch line := c.Position.Line; {
	case !taken:
		r.seen[xxhash.Sum64String(c.ID)] = use
		return nil
	case c.Has("id"):
		return r.problem(line, `give each case an id of its own, or each trial of one case a "draw"`,
			"the id %s is used twice, on lines %d and %d", eval.Quote(c.ID), first.line, line)
	default:
		return r.problem(line, `remove one, or give each an "id"`, "the same case appears twice, on lines %d and %d", first.line, line)
	}
}
