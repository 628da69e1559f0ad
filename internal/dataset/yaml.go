package dataset

import (
	"bytes"
	"io"

	"github.com/assay/assay/internal/yamltree"
)

// readYAML reads documents that each hold a case, a list of cases or {cases: [...]}. It keeps a whole document in memory, since an
// alias may refer to any earlier value.
func (r *reader) readYAML(text io.Reader) error {
	data, err := io.ReadAll(text)
	if err != nil {
		return r.readProblem(err)
	}
	if err := r.checkEncoding(data, 1); err != nil {
		return err
	}
	for root, err := range yamltree.Documents(r.Path, bytes.NewReader(data)) {
		if err != nil {
			return err
		}
		for _, node := range caseNodes(root) {
			if node.Size() > yamltree.MaxSize {
				return r.sizeProblem(node.Position.Line)
			}
			if node.Kind == yamltree.Null {
				continue
			}
			if err := r.addRow(node.Value(), node.Position.Line); err != nil {
				return err
			}
		}
	}
	return nil
}

func caseNodes(root *yamltree.Node) []*yamltree.Node {
	if root.Kind == yamltree.List {
		return root.Items
	}
	for _, entry := range root.Entries {
		if isCasesKey(entry.Key) && entry.Value.Kind == yamltree.List && root.Get("input") == nil {
			return entry.Value.Items
		}
	}
	return []*yamltree.Node{root}
}
