package runfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// maxHeldSize is the size of the largest file that Open reads into memory.
const maxHeldSize = 4 << 20

// Open is Read for a caller that takes the results from EachResult. A large file's results are checked, but stay on disk.
func Open(path string) (*eval.Run, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > maxHeldSize {
		if run, err := openLarge(path, info); err == nil {
			return run, nil
		}
	}
	return Read(path) // which also says what is wrong with a large file, and where
}

var errNeedsRead = errors.New("the file must be read whole")

func openLarge(path string, info fs.FileInfo) (*eval.Run, error) {
	var run eval.Run
	rows := rowChecker{run: &eval.Run{Setup: eval.Setup{Kind: eval.ModelTarget}}}
	header, err := scan(path, info, func(row []byte) error {
		return rows.add(gjson.GetBytes(row, "case_id").Str, int(gjson.GetBytes(row, "draw").Int()))
	})
	if err == nil {
		err = decode(header, &run)
	}
	if err != nil || run.Format < 1 || run.Format > eval.BaselineFormat || run.Setup.Kind == "" || len(run.Definitions) == 0 {
		return nil, errNeedsRead
	}
	rows.run = &run
	measured, err := readMeasurements(header, rows.count)
	run.Stream = func(wanted func(string) bool) iter.Seq2[*eval.Result, error] {
		return func(yield func(*eval.Result, error) bool) {
			s, row := restorer{format: run.Format, measured: measured}, -1
			_, err := scan(path, info, func(line []byte) error {
				if row++; wanted != nil && !wanted(gjson.GetBytes(line, "case_id").Str) {
					return nil
				}
				r, err := Decode(line)
				if err == nil {
					err = s.restore(&r, row)
				}
				if err != nil {
					return damagedFile{problem.InFile(path, fmt.Sprintf("row %d cannot be read: %v", row+1, err), fixRestoreFile)}
				}
				if !yield(&r, nil) {
					return errStopped
				}
				return nil
			})
			if err != nil && !errors.Is(err, errStopped) {
				yield(nil, err)
			}
		}
	}
	return &run, errors.Join(err, rows.finish())
}

var errStopped = errors.New("no more rows are wanted")

// scan passes each row of a run file to each, and returns the rest of the file as a JSON object. The file must still be as in info.
func scan(path string, info fs.FileInfo, each func(row []byte) error) (header []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if now, err := file.Stat(); err != nil || !os.SameFile(info, now) || !info.ModTime().Equal(now.ModTime()) {
		return nil, problem.InFile(path, "the file changed while assay was using it", "run the command again")
	}
	text := transform.NewReader(bufio.NewReaderSize(file, 1<<16), unicode.BOMOverride(transform.Nop))
	d := jsontext.NewDecoder(text, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, errNeedsRead
	}
	for separator := "{"; d.PeekKind() == '"'; {
		key, _ := d.ReadValue() // An error recurs in the next read.
		if string(key) == resultsKey {
			if err := scanRows(d, each); err != nil {
				return nil, err
			}
			continue
		}
		header = fmt.Appendf(header, "%s%s:", separator, []byte(key))
		value, err := d.ReadValue()
		if err != nil {
			return nil, err
		}
		header, separator = append(header, value...), ","
	}
	if _, err := d.ReadToken(); err != nil {
		return nil, err
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errNeedsRead
	}
	return append(header, '}'), nil
}

func scanRows(d *jsontext.Decoder, each func(row []byte) error) error {
	if open, err := d.ReadToken(); err != nil || open.Kind() != '[' {
		return errNeedsRead
	}
	for d.PeekKind() != ']' {
		row, err := d.ReadValue()
		if err == nil {
			err = each(row)
		}
		if err != nil {
			return err
		}
	}
	_, err := d.ReadToken()
	return err
}

// StreamOf returns the results that lines encodes, such as those of a stored run. If every case is wanted, it checks them as Check does.
func StreamOf(run *eval.Run, lines func() Lines) eval.ResultStream {
	return func(wanted func(string) bool) iter.Seq2[*eval.Result, error] {
		return func(yield func(*eval.Result, error) bool) {
			rows := rowChecker{run: run}
			for line, err := range lines() {
				if err == nil && wanted != nil && !wanted(gjson.GetBytes(line, "case_id").Str) {
					continue
				}
				var r eval.Result
				if err == nil {
					r, err = Decode(line)
				}
				if err == nil && wanted == nil {
					err = rows.add(r.CaseID, r.Repeat)
				}
				if !yield(&r, err) || err != nil {
					return
				}
			}
			if err := rows.finish(); err != nil && wanted == nil {
				yield(nil, err)
			}
		}
	}
}
