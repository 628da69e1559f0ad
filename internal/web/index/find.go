package index

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
)

// maxSearchWords limits the work when someone searches for a pasted passage. Its first words are enough to find it.
const maxSearchWords = 32

// Order is one way to sort. An unknown Key keeps the items as they were added.
type Order struct {
	Key        string
	Descending bool
}

func (o Order) part(n int) string { return partName("order/"+eval.Fingerprint(o), n) }

// Query selects a page of items.
type Query struct {
	// Search selects the items whose text has, for each word of Search, a word that starts with it.
	Search string
	// Groups selects the items that are in all of them.
	Groups        []string
	Order         Order
	Offset, Limit int
}

// bitset is a set of positions. A nil bitset contains every position.
type bitset []uint64

func (s bitset) has(position int) bool {
	return s == nil || position/64 < len(s) && s[position/64]&(1<<(position%64)) != 0
}

func (s bitset) count(size int) (n int) {
	if s == nil {
		return size
	}
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// Find returns the positions on the query's page, and how many items it selects in all. An item whose id is the search comes first.
func (x *Index) Find(ctx context.Context, q Query) (positions []int, total int, err error) {
	selected, exact, err := x.selectItems(ctx, q)
	if err != nil {
		return nil, 0, err
	}
	total = selected.count(x.Size)
	skip, want := q.Offset, min(q.Limit, total-q.Offset)
	if exact >= 0 {
		if selected[exact/64] &^= 1 << (exact % 64); skip == 0 {
			positions, want = []int{exact}, want-1
		}
		skip = max(0, skip-1)
	}
	rest, err := x.pagePositions(ctx, selected, q.Order, skip, want)
	return append(positions, rest...), total, err
}

// Count returns how many items the query selects, under the key "", and how many of those are in each of the groups.
func (x *Index) Count(ctx context.Context, q Query, groups []string) (map[string]int, error) {
	selected, _, err := x.selectItems(ctx, q)
	counts := map[string]int{"": selected.count(x.Size)}
	for _, group := range groups {
		if counts[group] = x.Groups[group]; selected != nil && counts[group] > 0 && err == nil {
			var inGroup bitset
			inGroup, err = x.matchAll(ctx, selected, groupTerm(group))
			counts[group] = inGroup.count(x.Size)
		}
	}
	return counts, err
}

// selectItems returns the query's items, and the position of the one whose id is the search, or -1.
func (x *Index) selectItems(ctx context.Context, q Query) (selected bitset, exact int, err error) {
	var terms []string
	for word := range Words(q.Search) {
		terms = append(terms, termOf(word))
	}
	exact = -1
	if search := strings.TrimSpace(q.Search); search != "" {
		if selected = make(bitset, x.Size/64+1); terms != nil {
			selected, err = x.matchAll(ctx, nil, terms[:min(len(terms), maxSearchWords)]...)
		}
		if at, notFound := x.Position(ctx, search); err == nil && notFound == nil {
			exact = at
			selected[at/64] |= 1 << (at % 64)
		}
	}
	for _, group := range q.Groups {
		if err == nil {
			selected, err = x.matchAll(ctx, selected, groupTerm(group))
		}
	}
	if exact >= 0 && !selected.has(exact) {
		exact = -1
	}
	return selected, exact, err
}

// Position returns where the item with an id is, or store.ErrNotFound.
func (x *Index) Position(ctx context.Context, id string) (int, error) {
	selected, err := x.matchAll(ctx, nil, idTerm(id))
	if err != nil {
		return 0, err
	}
	if selected.count(x.Size) == 0 {
		return 0, fmt.Errorf("case %q: %w", id, store.ErrNotFound)
	}
	at := slices.IndexFunc(selected, func(word uint64) bool { return word != 0 })
	return 64*at + bits.TrailingZeros64(selected[at]), nil
}

// pagePositions skips skip of the selected items in order o, and returns the next want. It reads no more of the order than that.
func (x *Index) pagePositions(ctx context.Context, selected bitset, o Order, skip, want int) (positions []int, err error) {
	sorted, rank := slices.Contains(x.Keys, o.Key), 0
	if selected == nil {
		rank, skip = skip, 0
	}
	var part []byte
	for ; len(positions) < want && rank < x.Size; rank++ {
		position := rank
		if sorted {
			offset := positionBytes * (rank % positionsPerPart)
			if part == nil || offset == 0 {
				if part, err = x.part(ctx, o.part(rank/positionsPerPart)); err != nil {
					return nil, err
				}
			}
			if offset >= len(part) {
				break
			}
			position = int(binary.LittleEndian.Uint32(part[offset:]))
		}
		if !selected.has(position) {
			continue
		}
		if skip--; skip < 0 {
			positions = append(positions, position)
		}
	}
	return positions, nil
}

// matchAll returns those of the selected items that have, for each prefix, a term that starts with it.
func (x *Index) matchAll(ctx context.Context, selected bitset, prefixes ...string) (bitset, error) {
	if x.Size == 0 {
		return nil, nil
	}
	listed, err := x.part(ctx, firstTermsPart)
	if err != nil {
		return nil, err
	}
	firstTerms := strings.Split(string(listed), " ")
	for _, prefix := range prefixes {
		found, err := x.matchPrefix(ctx, firstTerms, prefix)
		if err != nil {
			return nil, err
		}
		for i := range selected {
			found[i] &= selected[i]
		}
		selected = found
	}
	return selected, nil
}

func (x *Index) matchPrefix(ctx context.Context, firstTerms []string, prefix string) (bitset, error) {
	found := make(bitset, x.Size/64+1)
	first, exact := slices.BinarySearch(firstTerms, prefix)
	if !exact {
		first = max(0, first-1)
	}
	for n := first; n == first || n < len(firstTerms) && strings.HasPrefix(firstTerms[n], prefix); n++ {
		part, err := x.part(ctx, partName(termParts, n))
		if err != nil {
			return nil, err
		}
		for len(part) > 0 {
			var term, gaps []byte
			term, part = cutField(part)
			if gaps, part = cutField(part); len(term) >= len(prefix) && string(term[:len(prefix)]) == prefix {
				found.add(gaps, x.Size)
			}
		}
	}
	return found, nil
}

// add adds the positions in a term's postings that are below size.
func (s bitset) add(gaps []byte, size int) {
	for position := uint64(0); len(gaps) > 0; position++ {
		gap, width := binary.Uvarint(gaps)
		if position, gaps = position+gap, gaps[width:]; position < uint64(size) {
			s[position/64] |= 1 << (position % 64)
		}
	}
}
