package dataset

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/spool"
	"github.com/assay/assay/internal/yamltree"
)

// maxTrials limits the rows of one case, since they are in memory together.
const maxTrials = 10_000

// sharedFields say what a case asks and what is right, so all its trials must agree on them.
var sharedFields = []string{
	"input", "expected", "type", "must_include", "max_lines", "test", "checks", "relevant", "expected_calls", "must_say", "scenario",
	"turns",
}

// trialIndex holds the rows from the first that has a draw to the end of the file, since any of them may be another trial of an
// earlier one. The rows wait on disk.
type trialIndex struct {
	rows  spool.File
	cases []*heldCase
	byID  map[string]*heldCase
	// varying has the fields that differ between the trials of some case. They describe a trial, such as its reward, and not its case.
	varying map[string]bool
	// names has the name of every field, by its hash.
	names map[uint32]string
}

type heldCase struct {
	rows  []heldRow
	first []uint64 // for each field of the first row, the hashes of its name and of its value
}

type heldRow struct {
	draw string
	line int
	at   spool.Range
}

func newTrialIndex() *trialIndex {
	return &trialIndex{byID: map[string]*heldCase{}, varying: map[string]bool{}, names: map[uint32]string{}}
}

func textOf(fields map[string]any, folded string) string {
	if name := eval.FieldNamed(fields, folded); name != "" {
		return strings.TrimSpace(eval.Text(fields[name]))
	}
	return ""
}

// mayBeTrial reports whether a row has a draw and an id that can repeat. Without an id, that is so only where draw is not hashed.
func (r *reader) mayBeTrial(fields map[string]any) bool {
	return r.seen != nil && textOf(fields, "draw") != "" && (r.Recorded || textOf(fields, "id") != "")
}

func (r *reader) holdRow(fields map[string]any, line int) (err error) {
	x, row, id := r.trials, heldRow{draw: strings.Clone(textOf(fields, "draw")), line: line}, textOf(fields, "id")
	record, hashes := x.encode(fields)
	if row.at, err = x.rows.Add(record); err != nil {
		return err
	}
	explicitID := id != ""
	if !r.mayBeTrial(fields) {
		id = ""
	} else if !explicitID {
		c, err := r.newCase(fields, line)
		if err != nil {
			return r.rejectRow(err)
		}
		c.SeparateOutputs()
		id = c.ID
	}
	if held := x.byID[id]; held != nil {
		switch i := slices.IndexFunc(held.rows, func(other heldRow) bool { return compareDraws(other, row) == 0 }); {
		case len(held.rows) == maxTrials:
			return r.problem(line, "keep fewer of them", "case %s has more than %d trials", eval.Quote(id), maxTrials)
		case i < 0:
			held.rows = append(held.rows, row)
			x.noteDifferences(held.first, hashes)
			return nil
		case explicitID:
			return r.rejectRow(r.problem(line, "give each trial a draw of its own",
				"case %s has the draw %s twice, on lines %d and %d", eval.Quote(id), row.draw, held.rows[i].line, line))
		}
		id = ""
	}
	held := &heldCase{rows: []heldRow{row}, first: hashes}
	if x.cases = append(x.cases, held); id != "" {
		x.byID[strings.Clone(id)] = held
	}
	return nil
}

// encode returns a row as JSON, and a hash of each field that is not empty.
func (x *trialIndex) encode(fields map[string]any) (record []byte, hashes []uint64) {
	record = append(record, '{')
	for name, value := range fields {
		text := eval.Text(value)
		if text != "" && text != "[]" {
			key := uint32(xxhash.Sum64String(name))
			if _, known := x.names[key]; !known {
				x.names[key] = strings.Clone(name)
			}
			hashes = append(hashes, uint64(key)<<32|xxhash.Sum64String(text)>>32)
		}
		if !eval.IsNested(value) {
			text = yamltree.ToJSON(value)
		}
		record = append(append(append(append(record, yamltree.ToJSON(name)...), ':'), text...), ',')
	}
	return append(record[:max(1, len(record)-1)], '}'), hashes
}

func (x *trialIndex) noteDifferences(first, other []uint64) {
	for _, hash := range slices.Concat(first, other) {
		if !slices.Contains(first, hash) || !slices.Contains(other, hash) {
			x.varying[x.names[uint32(hash>>32)]] = true
		}
	}
}

// compareDraws orders draws as numbers if both are, and otherwise as text.
func compareDraws(a, b heldRow) int {
	first, errA := strconv.ParseFloat(a.draw, 64)
	second, errB := strconv.ParseFloat(b.draw, 64)
	if errA != nil || errB != nil {
		return strings.Compare(a.draw, b.draw)
	}
	return cmp.Compare(first, second)
}

// releaseRows emits the cases of the rows that were held.
func (r *reader) releaseRows() error {
	ofTrial := slices.DeleteFunc(slices.Collect(maps.Keys(r.trials.varying)), func(name string) bool {
		return slices.Contains(sharedFields, eval.FieldName(name))
	})
	for _, held := range r.trials.cases {
		c, err := r.joinTrials(held.rows, ofTrial)
		if err == nil {
			err = r.addCase(c)
		} else {
			err = r.rejectRow(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// joinTrials makes one case of rows. ofTrial names the fields that are no part of its content.
func (r *reader) joinTrials(rows []heldRow, ofTrial []string) (*eval.Case, error) {
	slices.SortStableFunc(rows, compareDraws)
	var parser jsonParser
	trials := make([]*eval.Case, len(rows))
	for i, row := range rows {
		record, err := r.trials.rows.Read(row.at)
		if err != nil {
			return nil, err
		}
		value, err := parser.parse(record)
		if err != nil {
			return nil, r.jsonProblem(err, row.line)
		}
		if trials[i], err = r.newCase(value.(map[string]any), row.line); err != nil {
			return nil, err
		}
		if r.Recorded || len(ofTrial) > 0 {
			trials[i].SeparateOutputs(ofTrial...)
		}
		if err := r.mergeTrial(trials[0], trials[i]); err != nil {
			return nil, err
		}
	}
	c := trials[0]
	for _, trial := range trials[1:] {
		trial.ID, trial.Hash, trial.Tags, trial.Difficulty, trial.MustPass = c.ID, c.Hash, c.Tags, c.Difficulty, c.MustPass
		c.Trials = trials
	}
	return c, nil
}

// mergeTrial checks that a trial is of the case c, which takes on its tags and its must_pass.
func (r *reader) mergeTrial(c, trial *eval.Case) error {
	for _, field := range sharedFields {
		differs := c.Text(field) != trial.Text(field)
		if field == "input" {
			differs = c.InputIdentity() != trial.InputIdentity() && (!c.InputFromTranscript() || !trial.InputFromTranscript())
		}
		if !differs {
			continue
		}
		fix := "make them the same, or give these rows different ids"
		answered := slices.ContainsFunc(c.Messages, func(m eval.Message) bool { return m.Role == "assistant" })
		if field == "input" && answered && r.Fields["input"] == "" && !c.Has("transcript") {
			mapping := Fields{"transcript": "messages"}
			maps.Copy(mapping, r.Fields)
			fix += `; if "messages" is the recorded conversation, ` + mapping.PasteFix()
		}
		return r.problem(trial.Position.Line, fix,
			"the trials of case %s on lines %d and %d differ in %q", eval.Quote(c.ID), c.Position.Line, trial.Position.Line, field)
	}
	for _, tag := range trial.Tags {
		if !slices.Contains(c.Tags, tag) {
			c.Tags = append(c.Tags, tag)
		}
	}
	c.Difficulty, c.MustPass = cmp.Or(c.Difficulty, trial.Difficulty), c.MustPass || trial.MustPass
	return nil
}
