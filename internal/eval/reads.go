package eval

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay/assay/internal/lazy"
)

// Reads is what a target or a metric reads of a case.
type Reads struct {
	// Fields names the fields that are known to be read.
	Fields []string
	// WholeCase means that the user's code is given the case, and may read any other field too.
	WholeCase bool
}

// Add joins other to r.
func (r *Reads) Add(other Reads) {
	r.WholeCase = r.WholeCase || other.WholeCase
	for _, name := range other.Fields {
		if name = FieldName(name); !slices.Contains(r.Fields, name) {
			r.Fields = append(slices.Clip(r.Fields), name)
		}
	}
}

var fieldAccessPattern = lazy.Regexp(`\b(?:case|sample|vars["']\]|vars)\??(?:\.get\(\s*["']|\[\s*["']|\.)(\w+)`)

// ReadsOfCode returns the Reads of code that is given the whole case. Fields lists those that the code
// visibly accesses, as in case["source"] or sample.notes.
func ReadsOfCode(code string) Reads {
	reads := Reads{WholeCase: true}
	for _, match := range fieldAccessPattern().FindAllStringSubmatch(code, -1) {
		reads.Add(Reads{Fields: match[1:]})
	}
	return reads
}

// OwnFields returns the case's fields that are read, but for those that a result keeps anyway. It is nil if there are none.
func (c *Case) OwnFields(reads Reads) (fields map[string]any) {
	kept := slices.Concat([]string{"id", "input", "expected", "context", "output"}, recordedFields)
	for _, name := range reads.Fields {
		if own := cmp.Or(FieldNamed(c.Fields, name), FieldNamed(c.Fields, Fold(name))); own != "" && !slices.Contains(kept, own) {
			if fields == nil {
				fields = map[string]any{}
			}
			fields[own] = c.Fields[own]
		}
	}
	return fields
}

// Hashes covers the fields that a suite reads but Case.Hash leaves out. Case.Hash cannot depend on the
// suite, or adding a metric would make every case look edited.
type Hashes struct {
	// Fields has a hash of each bookkeeping field that a prompt, rubric or metric reads.
	Fields map[string]string `json:"fields,omitempty"`
	// Target and Metrics hash all the bookkeeping fields that the target's code and the metrics' code are
	// given. Each is empty unless that code gets the whole case.
	Target  string `json:"target,omitempty"`
	Metrics string `json:"metrics,omitempty"`
	// WithCalls is the hash that the case would have if its recorded tool calls, transcript and the like were content.
	WithCalls string `json:"with_calls,omitempty"`
	// Read is the hash that the case would have without the fields that nothing reads. It is empty if there are none.
	Read string `json:"read,omitempty"`
}

// HashesFor returns the case's hashes under a target and metrics that read these parts of it.
func (c *Case) HashesFor(target, metrics Reads) Hashes {
	h := Hashes{WithCalls: c.Hashes.WithCalls, Read: c.hashOfRead(target, metrics)}
	for _, name := range slices.Concat(target.Fields, metrics.Fields) {
		if name != "id" && IsBookkeeping(name) {
			if h.Fields == nil {
				h.Fields = map[string]string{}
			}
			h.Fields[name] = c.hashFields(name)
		}
	}
	if target.WholeCase {
		h.Target = c.hashFields(givenToTarget...)
	}
	if metrics.WholeCase {
		h.Metrics = c.hashFields(givenToMetrics...)
	}
	return h
}

// The bookkeeping fields that the user's code is given. A target is not given those that could reveal the answer.
var (
	givenToTarget  = []string{"must_pass", "tags", "difficulty", "added_by", "added_at", "reviewed_at", "source"}
	givenToMetrics = append([]string{"label", "notes"}, givenToTarget...)
)

// AnswerHash identifies everything in the case that can affect the answer of a target that reads these
// parts. It equals Hash unless the case has bookkeeping fields that the target sees.
func (c *Case) AnswerHash(target Reads) string {
	names := slices.Clone(target.Fields)
	if target.WholeCase {
		names = append(names, givenToTarget...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "id" || !IsBookkeeping(name) || !c.Has(name) })
	if len(names) == 0 {
		return c.Hash
	}
	return c.Hash + c.hashFields(names...)
}

// sameHash compares two case hashes. They also match if one treated a recorded field as output and the other as content.
func sameHash(a string, aMore Hashes, b string, bMore Hashes) bool {
	return a == b || a != "" && a == bMore.WithCalls || b != "" && b == aMore.WithCalls ||
		aMore.WithCalls != "" && aMore.WithCalls == bMore.WithCalls
}

// SameCase reports whether two results with the same id are for the same content. A bookkeeping field counts only if both runs read it.
func (r *Result) SameCase(other *Result) bool {
	if r.CaseHash == "" || other.CaseHash == "" { // another program's file
		return Text(r.Input) == Text(other.Input) && Text(r.Expected) == Text(other.Expected)
	}
	for name, hash := range r.Hashes.Fields {
		if theirs, read := other.Hashes.Fields[name]; read && theirs != hash {
			return false
		}
	}
	return sameHash(r.CaseHash, r.Hashes, other.CaseHash, other.Hashes)
}

// SameBookkeeping reports whether the user's code got the same bookkeeping fields in both runs. Only
// code that got the whole case in both counts.
func (r *Result) SameBookkeeping(other *Result) bool { return r.Hashes.sameForCode(other.Hashes) }

func (h Hashes) sameForCode(other Hashes) bool {
	same := func(a, b string) bool { return a == b || a == "" || b == "" }
	return same(h.Target, other.Target) && same(h.Metrics, other.Metrics)
}

// MatchesCase reports whether a result with the case's id matches the case as it is now, so the case has not been edited since.
func (r *Result) MatchesCase(c *Case) bool {
	for name, hash := range r.Hashes.Fields {
		if c.hashFields(name) != hash {
			return false
		}
	}
	return sameHash(r.CaseHash, r.Hashes, c.Hash, c.Hashes)
}

// MatchesCaseIgnoringExpected also accepts a case in which only expected was edited, since its output can still be scored again.
func (r *Result) MatchesCaseIgnoringExpected(c *Case) bool {
	if r.CaseHash == "" || r.MatchesCase(c) {
		return true
	}
	before := *c
	before.Fields = c.fieldsWithInput(c.identityInput())
	before.Fields["expected"] = r.Expected
	before.Hash = contentHash(before.Fields)
	return r.MatchesCase(&before)
}

// ForMatching returns a copy with only what is needed to match a result to the case, for a caller that keeps many in memory.
func (c *Case) ForMatching() *Case {
	kept := &Case{Hash: c.Hash, Hashes: c.Hashes, Fields: maps.Clone(c.Fields)}
	maps.DeleteFunc(kept.Fields, func(name string, _ any) bool { return !IsBookkeeping(name) })
	return kept
}

// UpToDate reports whether a resumed run may reuse the result: nothing that the target or a metric
// could see has changed. c must have its Hashes.
func (r *Result) UpToDate(c *Case) bool {
	return r.CaseHash == c.Hash && r.Hashes.WithCalls == c.Hashes.WithCalls &&
		maps.Equal(r.Hashes.Fields, c.Hashes.Fields) && r.Hashes.sameForCode(c.Hashes)
}
