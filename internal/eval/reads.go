package eval

import (
	"maps"
	"regexp"
	"slices"
	"sync"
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

var fieldAccessPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:case|sample|vars["']\]|vars)\??(?:\.get\(\s*["']|\[\s*["']|\.)(\w+)`)
})

// ReadsOfCode describes code that is given the whole case. The fields that it plainly
// takes from it, as in case["source"] or sample.notes, are known to be read.
func ReadsOfCode(code string) Reads {
	reads := Reads{WholeCase: true}
	for _, match := range fieldAccessPattern().FindAllStringSubmatch(code, -1) {
		reads.Add(Reads{Fields: match[1:]})
	}
	return reads
}

// Hashes covers what a suite uses of a case beyond Case.Hash. That hash cannot depend on
// the suite, or a new metric would make every case look edited.
type Hashes struct {
	// Fields has a hash of each bookkeeping field that a prompt, rubric or metric reads.
	Fields map[string]string `json:"fields,omitempty"`
	// Target and Metrics each hash all the bookkeeping that such code is given, if it is given the whole case.
	Target  string `json:"target,omitempty"`
	Metrics string `json:"metrics,omitempty"`
	// WithCalls is the hash that the case would have if its recorded tool calls were content.
	WithCalls string `json:"with_calls,omitempty"`
}

// HashesFor returns the case's hashes under a target and metrics that read these parts of it.
func (c *Case) HashesFor(target, metrics Reads) Hashes {
	h := Hashes{WithCalls: c.Hashes.WithCalls}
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

// The bookkeeping that code is given. A target is not shown the fields that give the answer away.
var (
	givenToTarget  = []string{"must_pass", "tags", "difficulty", "added_by", "added_at", "reviewed_at", "source"}
	givenToMetrics = append([]string{"label", "notes"}, givenToTarget...)
)

// AnswerHash identifies all of the case that may decide the answer of a target that reads these parts.
// It is Hash unless the case has bookkeeping that the target sees.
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

// sameHash also takes a case whose tool_calls were an output on one side and content on the other.
func sameHash(a string, aMore Hashes, b string, bMore Hashes) bool {
	return a == b || a != "" && a == bMore.WithCalls || b != "" && b == aMore.WithCalls
}

// SameCase reports whether two results with one id answered the same content.
// A bookkeeping field counts only if both runs read it.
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

// SameBookkeeping reports whether the user's code, where both runs gave it the whole case, was given the same.
func (r *Result) SameBookkeeping(other *Result) bool { return r.Hashes.sameForCode(other.Hashes) }

func (h Hashes) sameForCode(other Hashes) bool {
	same := func(a, b string) bool { return a == b || a == "" || b == "" }
	return same(h.Target, other.Target) && same(h.Metrics, other.Metrics)
}

// Answers reports whether a result with the case's id answered the case as it is now.
func (r *Result) Answers(c *Case) bool {
	for name, hash := range r.Hashes.Fields {
		if c.hashFields(name) != hash {
			return false
		}
	}
	return sameHash(r.CaseHash, r.Hashes, c.Hash, c.Hashes)
}

// MatchesCaseIgnoringExpected is Answers for an output that is scored again, which a corrected expected answer leaves valid.
func (r *Result) MatchesCaseIgnoringExpected(c *Case) bool {
	if r.CaseHash == "" || r.Answers(c) {
		return true
	}
	before := *c
	before.Fields = c.fieldsWithInput(c.identityInput())
	before.Fields["expected"] = r.Expected
	before.Hash = contentHash(before.Fields)
	return r.Answers(&before)
}

// Identity returns as much of the case as Result.Answers needs, for a caller that keeps many.
func (c *Case) Identity() *Case {
	kept := &Case{Hash: c.Hash, Hashes: c.Hashes, Fields: maps.Clone(c.Fields)}
	maps.DeleteFunc(kept.Fields, func(name string, _ any) bool { return !IsBookkeeping(name) })
	return kept
}

// UpToDate is Answers for a run that is resumed: nothing that the target or a metric
// could have seen has changed. c must have its Hashes.
func (r *Result) UpToDate(c *Case) bool {
	return r.CaseHash == c.Hash && r.Hashes.WithCalls == c.Hashes.WithCalls &&
		maps.Equal(r.Hashes.Fields, c.Hashes.Fields) && r.Hashes.sameForCode(c.Hashes)
}
