package index

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Item is one entry of a list.
type Item struct {
	// Position finds the item by its ID, or by its Alias if it has one.
	ID, Alias string
	// Row is what a list shows of the item, and Detail what its own page needs. Both are kept as JSON.
	Row, Detail any
	// Text is what a search looks through.
	Text []string
	// Groups are the filters that select the item.
	Groups []string
	// Keys are the item's sort keys, by the name of the order. An item without a key comes last, in either direction.
	Keys map[string]float64
}

// Builder gathers a list's items.
type Builder struct {
	header   header
	parts    map[string][]byte
	postings map[string]*postings
	keys     map[string][]sortKey
}

type sortKey struct {
	key      float64
	position int
}

// postings are the positions of the items that have a term, each as its distance from the one before.
type postings struct {
	gaps []byte
	next int
}

func newBuilder() *Builder {
	return &Builder{
		header: header{Groups: map[string]int{}},
		parts:  map[string][]byte{}, postings: map[string]*postings{}, keys: map[string][]sortKey{},
	}
}

// Add puts an item at the next position, counted from 0.
func (b *Builder) Add(item Item) error {
	position := b.header.Size
	for kind, value := range map[string]any{rowParts: item.Row, detailParts: item.Detail} {
		line, err := json.Marshal(value)
		if err != nil {
			return fmt.Errorf("indexing %q: %w", item.ID, err)
		}
		name := partName(kind, position/itemsPerPart)
		b.parts[name] = append(append(b.parts[name], line...), '\n')
	}
	b.addPosting(idTerm(item.ID))
	if item.Alias != "" {
		b.addPosting(idTerm(item.Alias))
	}
	for _, text := range item.Text {
		for word := range Words(text) {
			b.addPosting(termOf(word))
		}
	}
	for _, group := range item.Groups {
		if b.addPosting(groupTerm(group)) {
			b.header.Groups[group]++
		}
	}
	for name, key := range item.Keys {
		b.keys[name] = append(b.keys[name], sortKey{key, position})
	}
	b.header.Size++
	return nil
}

// addPosting records that the item being added has a term. It returns false if that was already recorded.
func (b *Builder) addPosting(term string) bool {
	p := b.postings[term]
	if p == nil {
		p = new(postings)
		b.postings[strings.Clone(term)] = p
	}
	if p.next > b.header.Size {
		return false
	}
	p.gaps, p.next = binary.AppendUvarint(p.gaps, uint64(b.header.Size-p.next)), b.header.Size+1
	return true
}

// finish returns the parts to store.
func (b *Builder) finish(version string, meta any) (_ map[string][]byte, err error) {
	b.packTerms()
	for name, keys := range b.keys {
		b.packOrder(Order{Key: name}, keys)
		b.packOrder(Order{Key: name, Descending: true}, keys)
		b.header.Keys = append(b.header.Keys, name)
	}
	b.header.Version = version
	if b.header.Meta, err = json.Marshal(meta); err == nil {
		b.parts[headerPart], err = json.Marshal(b.header)
	}
	return b.parts, err
}

// packTerms splits the sorted terms into parts, and stores a list of each part's first term.
func (b *Builder) packTerms() {
	var firstTerms []string
	name := ""
	for _, term := range slices.Sorted(maps.Keys(b.postings)) {
		gaps := b.postings[term].gaps
		if name == "" || len(b.parts[name])+len(gaps) > termPartBytes {
			name, firstTerms = partName(termParts, len(firstTerms)), append(firstTerms, term)
		}
		b.parts[name] = appendField(appendField(b.parts[name], []byte(term)), gaps)
	}
	b.parts[firstTermsPart] = []byte(strings.Join(firstTerms, " "))
}

// packOrder stores every item's position, sorted by o. Ties keep the order in which they were added.
func (b *Builder) packOrder(o Order, keys []sortKey) {
	slices.SortFunc(keys, func(x, y sortKey) int {
		switch {
		case x.key == y.key:
			return x.position - y.position
		case x.key > y.key == o.Descending:
			return -1
		}
		return 1
	})
	packed, hasKey := make([]byte, 0, positionBytes*b.header.Size), make([]bool, b.header.Size)
	for _, k := range keys {
		packed, hasKey[k.position] = binary.LittleEndian.AppendUint32(packed, uint32(k.position)), true
	}
	for position := range hasKey {
		if !hasKey[position] {
			packed = binary.LittleEndian.AppendUint32(packed, uint32(position))
		}
	}
	for n := 0; len(packed) > 0; n++ {
		size := min(len(packed), positionBytes*positionsPerPart)
		b.parts[o.part(n)], packed = packed[:size], packed[size:]
	}
}

func appendField(to, field []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(field))), field...)
}

func cutField(from []byte) (field, rest []byte) {
	length, width := binary.Uvarint(from)
	return from[width : width+int(length)], from[width+int(length):]
}
