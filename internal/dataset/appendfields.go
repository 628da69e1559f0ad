package dataset

import (
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// asStored returns the cases with their fields under the names of the file's own columns, which is the inverse of mapRow.
func (r *reader) asStored(cases []*eval.Case) ([]*eval.Case, error) {
	stored := make([]*eval.Case, len(cases))
	for i, c := range cases {
		row := maps.Clone(c.Fields)
		// A field of the same name as a mapped column, such as source, would be read back as the field that the column holds.
		maps.DeleteFunc(row, func(name string, _ any) bool {
			return slices.ContainsFunc(r.mapping, func(m *mappedField) bool {
				return m.field == name || eval.Fold(m.text) == eval.Fold(name)
			})
		})
		for _, m := range r.mapping {
			column := keyOf(r.firstRow, m.text)
			switch {
			case !c.Has(m.field):
				continue
			case column == "" && len(m.path) > 1, r.Fields.byPosition():
				return nil, r.problem(0, "add the case to the file by hand, or keep such cases in a dataset of their own",
					"cases cannot be added, since fields reads %s from %q, which is not a named column", m.field, m.text)
			case column == "":
				column = m.text
			}
			if row[column] != nil && eval.Text(row[column]) != c.Text(m.field) {
				return nil, r.problem(0, "give each of them a column of its own",
					"cases cannot be added, since fields reads two fields from %q", column)
			}
			row[column] = c.Fields[m.field]
		}
		stored[i] = &eval.Case{Fields: row, Position: c.Position}
	}
	return stored, nil
}
