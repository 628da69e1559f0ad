package dataset

import (
	"bytes"
	"io"

	"github.com/assay/assay/internal/yamltree"
)

// yaml reads documents that each hold a case, a list of cases or {cases: [...]}.
// An alias may name any earlier value, so a document is held whole.
func (r *reader) yaml(text io.Reader) error {
	data, err := io.ReadAll(text)
	if err != nil {
		return r.unreadable(err)
	}
	if err := r.garbled(data, 1); err != nil {
		return err
	}
	for root, err := range yamltree.Documents(r.name, bytes.NewReader(data)) {
		if err != nil {
			return err
		}
		for _, node := range casesOf(root) {
			if node.Size() > yamltree.MaxSize {
				return r.tooLarge(node.Position.Line)
			}
			if node.Kind == yamltree.Null {
				continue
			}
			if err := r.row(node.Value(), node.Position.Line); err != nil {
				return err
			}
		}
	}
	return nil
}

func casesOf(root *yamltree.Node) []*yamltree.Node {
	if root.Kind == yamltree.List {
		return root.Items
	}
	for _, entry := range root.Entries {
		if holdsCases(entry.Key) && entry.Value.Kind == yamltree.List && root.Get("input") == nil {
			return entry.Value.Items
		}
	}
	return []*yamltree.Node{root}
}
