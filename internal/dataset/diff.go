package dataset

import (
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// DiffResult lists what changed between two versions of a dataset. Reordering cases or changing the file's format is not a change.
type DiffResult struct {
	Added   []CaseChange `json:"added"`
	Removed []CaseChange `json:"removed"`
	// Edited cases changed their content or id, so they can no longer be compared with a baseline.
	Edited []CaseChange `json:"edited"`
	// Annotated cases changed only in recorded outputs, label or fields such as notes, which are not hashed.
	Annotated []CaseChange `json:"annotated"`
	Unchanged int          `json:"unchanged"`
}

// CaseChange is one case that differs. Its id and line are those in the newer version, unless it was removed.
type CaseChange struct {
	CaseRef
	Input  string        `json:"input"`
	Fields []FieldChange `json:"fields,omitempty"`
}

// FieldChange is a field's old and new value. nil means that the field is absent.
type FieldChange struct {
	Name string `json:"name"`
	Old  any    `json:"old"`
	New  any    `json:"new"`
}

// Diff compares two versions of a dataset. It pairs cases by id first. It pairs the rest by content, which detects a changed id, and
// then by input, which detects an edit to a case that has no id of its own.
func Diff(old, current []*eval.Case) DiffResult {
	oldOf, paired := map[*eval.Case]*eval.Case{}, map[*eval.Case]bool{}
	id, hash := func(c *eval.Case) string { return c.ID }, func(c *eval.Case) string { return c.Hash }
	for _, key := range []func(*eval.Case) string{id, hash, inputIfNoID} {
		unpaired := map[string][]*eval.Case{}
		for _, c := range old {
			if k := key(c); !paired[c] && k != "" {
				unpaired[k] = append(unpaired[k], c)
			}
		}
		for _, c := range current {
			if k := key(c); oldOf[c] == nil && len(unpaired[k]) > 0 {
				oldOf[c], paired[unpaired[k][0]], unpaired[k] = unpaired[k][0], true, unpaired[k][1:]
			}
		}
	}
	var d DiffResult
	for _, c := range current {
		d.add(oldOf[c], c)
	}
	for _, c := range old {
		if !paired[c] {
			d.Removed = append(d.Removed, CaseChange{CaseRef: refOf(c), Input: c.Input()})
		}
	}
	return d
}

func inputIfNoID(c *eval.Case) string {
	if c.Has("id") {
		return ""
	}
	return c.Input()
}

func (d *DiffResult) add(old, c *eval.Case) {
	change := CaseChange{CaseRef: refOf(c), Input: c.Input()}
	if old == nil {
		d.Added = append(d.Added, change)
		return
	}
	if change.Fields = fieldChanges(old, c); old.Trials != nil || c.Trials != nil {
		change.Fields = trialChanges(old, c)
	}
	switch {
	case old.Hash != c.Hash || old.ID != c.ID:
		d.Edited = append(d.Edited, change)
	case change.Fields != nil:
		d.Annotated = append(d.Annotated, change)
	default:
		d.Unchanged++
	}
}

func fieldChanges(old, c *eval.Case) (changes []FieldChange) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(old.Fields)), maps.Keys(c.Fields))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if fieldDiffers(old, c, name) {
			changes = append(changes, fieldChange(old, c, name))
		}
	}
	return changes
}

// trialChanges pairs the trials of two versions of a case by their draw. A change to what all trials share is listed once.
func trialChanges(old, c *eval.Case) (changes []FieldChange) {
	isShared := func(change FieldChange) bool {
		return slices.Contains(sharedFields, change.Name) || change.Name == "tags"
	}
	changes = slices.DeleteFunc(fieldChanges(old, c), func(change FieldChange) bool { return !isShared(change) })
	before := map[string]*eval.Case{}
	for i := range max(1, len(old.Trials)) {
		before[textOf(old.Trial(i).Fields, "draw")] = old.Trial(i)
	}
	for i := range max(1, len(c.Trials)) {
		draw := textOf(c.Trial(i).Fields, "draw")
		if before[draw] == nil {
			changes = append(changes, FieldChange{Name: "draw", New: draw})
			continue
		}
		for _, change := range slices.DeleteFunc(fieldChanges(before[draw], c.Trial(i)), isShared) {
			change.Name += " (draw " + draw + ")"
			changes = append(changes, change)
		}
		delete(before, draw)
	}
	for _, draw := range slices.Sorted(maps.Keys(before)) {
		changes = append(changes, FieldChange{Name: "draw", Old: draw})
	}
	return changes
}

// LooksRecorded reports whether a dataset's first case holds what a system answered. It stands in for Recorded where no suite says.
func (s Source) LooksRecorded() bool {
	for c, err := range s.Cases() {
		return err == nil && (c.Has("output") || c.InputFromTranscript() || eval.IsChat(c.Fields["transcript"]) ||
			c.Has("tool_calls") || c.Has("documents") && c.Has("relevant"))
	}
	return false
}

// fieldChange shows an input with attachments as its transcript, whose placeholders change with the files.
func fieldChange(old, c *eval.Case, name string) FieldChange {
	switch {
	case name != "input":
		return FieldChange{Name: name, Old: old.Fields[name], New: c.Fields[name]}
	case len(old.Attachments())+len(c.Attachments()) > 0 && old.Input() != c.Input():
		return FieldChange{Name: name, Old: old.Input(), New: c.Input()}
	}
	return FieldChange{Name: name, Old: old.StoredInput(), New: c.StoredInput()}
}

// fieldDiffers reports whether a field changed, ignoring differences that come only from the file's format.
func fieldDiffers(old, c *eval.Case, name string) bool {
	switch {
	case name == "input" && old.InputFromTranscript() && c.InputFromTranscript():
		return false
	case old.Hash == c.Hash && old.Hashes.WithCalls == c.Hashes.WithCalls && !eval.IsBookkeeping(name):
		return false
	case name == "input":
		return old.InputIdentity() != c.InputIdentity()
	case name == "tags":
		return !slices.Equal(slices.Sorted(slices.Values(old.Tags)), slices.Sorted(slices.Values(c.Tags)))
	case name == "must_pass":
		return old.MustPass != c.MustPass
	}
	return old.Text(name) != c.Text(name) || name == "expected" && old.Has(name) != c.Has(name)
}
