package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// MovedDocument is a document that left or entered the top k.
type MovedDocument struct {
	Document
	// OldRank and NewRank count from 1. A rank is 0 where the document was not retrieved at all.
	OldRank int `json:"old_rank,omitzero"`
	NewRank int `json:"new_rank,omitzero"`
}

// TopKChange is how the first K documents differ between two outputs. Each list is in the order of its ranks within the top K.
type TopKChange struct {
	K       int             `json:"k"`
	Left    []MovedDocument `json:"left,omitempty"`
	Entered []MovedDocument `json:"entered,omitempty"`
}

// TopK returns the K of the run's first retrieval metric, or 0 if it has none.
func TopK(definitions []Definition) int {
	for _, d := range definitions {
		if d.Main && d.TopK > 0 {
			return d.TopK
		}
	}
	return 0
}

// CompareTopK says which documents left and entered the first k, or the whole list if k is 0. It knows a document by its id, or else
// by its text. It returns nil if the same documents are there, in any order, or if either output has no ranking.
func CompareTopK(before, after *Output, k int) *TopKChange {
	old, now := before.Ranking(), after.Ranking()
	if old == nil || now == nil {
		return nil
	}
	change := &TopKChange{K: cmp.Or(k, max(len(old), len(now)))}
	oldRanks, newRanks := firstRanks(old), firstRanks(now)
	onlyIn := func(ranking []Document, own, other map[string]int) (moved []MovedDocument) {
		for i, d := range ranking[:min(change.K, len(ranking))] {
			if key := d.key(); own[key] == i+1 && (other[key] == 0 || other[key] > change.K) {
				moved = append(moved, MovedDocument{Document: d, OldRank: oldRanks[key], NewRank: newRanks[key]})
			}
		}
		return moved
	}
	change.Left, change.Entered = onlyIn(old, oldRanks, newRanks), onlyIn(now, newRanks, oldRanks)
	if change.Left == nil && change.Entered == nil {
		return nil
	}
	return change
}

func (d Document) key() string { return cmp.Or(d.ID, d.Text) }

func firstRanks(ranking []Document) map[string]int {
	ranks := make(map[string]int, len(ranking))
	for i, d := range slices.Backward(ranking) {
		ranks[d.key()] = i + 1
	}
	return ranks
}

// String describes the change in one line: `left the top 3: "a" (was 1, now 7); entered: "b" (now 2)`.
func (c *TopKChange) String() string {
	var parts []string
	add := func(verb string, moved []MovedDocument) {
		if len(moved) == 0 {
			return
		}
		if parts == nil {
			verb += fmt.Sprint(" the top ", c.K)
		}
		names := make([]string, len(moved))
		for i, d := range moved {
			names[i] = d.String()
		}
		parts = append(parts, verb+": "+ListFirst(names, 4, nil))
	}
	add("left", c.Left)
	add("entered", c.Entered)
	return strings.Join(parts, "; ")
}

// String names the document with its ranks.
func (d MovedDocument) String() string {
	switch name := Quote(d.key()); {
	case d.OldRank == 0:
		return fmt.Sprintf("%s (now %d)", name, d.NewRank)
	case d.NewRank == 0:
		return fmt.Sprintf("%s (was %d)", name, d.OldRank)
	default:
		return fmt.Sprintf("%s (was %d, now %d)", name, d.OldRank, d.NewRank)
	}
}
