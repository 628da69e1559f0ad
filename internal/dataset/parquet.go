package dataset

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/assay/assay/internal/yamltree"
)

// readParquet streams the rows, with one page of each column in memory. A row's number, from 1, stands for its line.
func (r *reader) readParquet(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return r.readProblem(err)
	}
	var table *parquet.File
	if err := r.callParquet(func() (err error) {
		table, err = parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		return err
	}); err != nil {
		return err
	}
	for _, column := range table.Schema().Fields() {
		r.header = append(r.header, column.Name())
	}
	r.padsWithNulls = true
	line := 0
	for i, group := range table.RowGroups() {
		for _, column := range table.Metadata().RowGroups[i].Columns {
			if column.MetaData.TotalUncompressedSize/max(1, group.NumRows()) > 2*yamltree.MaxSize { // known before any page is unpacked
				return r.sizeProblem(line + 1)
			}
		}
		if err := r.readRowGroup(table.Schema(), group, &line); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readRowGroup(schema *parquet.Schema, group parquet.RowGroup, line *int) error {
	rows, buffer, exact := group.Rows(), make([]parquet.Row, 1), exactSchema(schema)
	defer rows.Close()
	for range group.NumRows() {
		*line++
		var row any
		err := r.callParquet(func() error {
			if n, err := rows.ReadRows(buffer); n == 0 {
				return errors.Join(errors.New("a row is missing"), err)
			} else if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			fields := map[string]any{}
			err := exact.Reconstruct(&fields, buffer[0])
			delete(fields, "__index_level_0__") // a data frame's index
			row = fromParquet(fields, schema)
			return err
		})
		size := 0
		for _, value := range buffer[0] {
			if size++; value.Kind() == parquet.ByteArray {
				size += len(value.ByteArray())
			}
		}
		if err == nil && size > yamltree.MaxSize {
			err = r.sizeProblem(*line)
		}
		if err == nil {
			err = r.addRow(row, *line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// callParquet explains an error of the Parquet library, which panics on some files that it cannot read.
func (r *reader) callParquet(call func() error) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
		if err != nil {
			err = r.problem(0, "download or save it again; for a file in Git LFS, run git lfs pull",
				"this Parquet file cannot be read: %s", strings.ReplaceAll(err.Error(), "\n", ": "))
		}
	}()
	return call()
}
