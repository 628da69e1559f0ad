package runfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

const (
	fixGiveRunFile = "give a file that assay run or assay baseline wrote"
	fixRestoreFile = "restore the file, as from git, or record it again with assay run or assay baseline --accept REASON"
)

// damagedFile is a problem that also wraps ErrDamaged.
type damagedFile struct{ problem.Problem }

func (d damagedFile) Unwrap() []error { return []error{d.Problem, ErrDamaged} }

// Read loads a run file or baseline with all its results. Its error is a problem.Problem, which also
// wraps ErrDamaged if the file is a run file or baseline but is damaged.
func Read(path string) (*eval.Run, error) {
	at := problem.Position{File: path}
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, problem.At(at, "cannot read the run: "+pathErr.Err.Error(), fixGiveRunFile)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, problem.At(at, err.Error(), fixGiveRunFile)
	}
	var run eval.Run
	err = decode(data, &run)
	switch {
	// A newer format may give a known key another type, so the format is checked before the decoding error.
	case run.Format > eval.BaselineFormat:
		return nil, problem.At(at,
			fmt.Sprintf("this file has format %d, from a newer assay; this one reads up to format %d", run.Format, eval.BaselineFormat),
			"upgrade assay")
	case err != nil:
		return nil, decodeProblem(path, data, err)
	case run.Format < 1 || run.Results == nil:
		return nil, decodeProblem(path, data, errors.New(`it lacks "format" or "per_case_results"`))
	}
	restoreErr := restoreAll(&run, data)
	if len(run.Definitions) == 0 {
		completeHeader(&run)
	}
	// Another program's file may state no count, or give means with no rows at all.
	if run.Setup.Kind != "" || run.Samples > 0 && len(run.Results) > 0 {
		err = Check(&run)
	}
	if damage, ok := errors.AsType[rowError](cmp.Or(err, restoreErr)); ok {
		at.Line = lineOfRow(data, damage.row)
		return nil, damagedFile{problem.At(at, "the file is damaged: "+damage.cause, fixRestoreFile)}
	}
	return &run, nil
}

func restoreAll(run *eval.Run, file []byte) error {
	measured, err := readMeasurements(file, len(run.Results))
	s := restorer{format: run.Format, measured: measured}
	for i := 0; i < len(run.Results) && err == nil; i++ {
		err = s.restore(&run.Results[i], i)
	}
	return err
}

// lineOfRow returns the line on which a result starts, or 0.
func lineOfRow(data []byte, row int) int {
	found := gjson.GetBytes(data, "per_case_results."+strconv.Itoa(row))
	if !found.Exists() {
		return 0
	}
	return problem.LineAt(data, int64(found.Index))
}

// Decode reads one line that Encoder wrote.
func Decode(line []byte) (eval.Result, error) {
	var r eval.Result
	err := decode(line, &r)
	return r, err
}

// Collect decodes every line.
func Collect(lines Lines) ([]eval.Result, error) {
	results := []eval.Result{}
	for line, err := range lines {
		if err != nil {
			return nil, err
		}
		r, err := Decode(line)
		if err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

// decode keeps numbers as they were written.
func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if decoder.More() {
		return errors.New("it has extra text after its closing brace")
	}
	return nil
}

// decodeProblem explains why data could not be decoded as a run.
func decodeProblem(path string, data []byte, err error) error {
	invalid := problem.InFile(path, err.Error(), fixRestoreFile)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		invalid.Line = problem.LineAt(data, syntax.Offset)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		invalid.Line = problem.LineAt(data, mistyped.Offset)
		invalid.Cause = fmt.Sprintf("%q cannot be a JSON %s", mistyped.Field, mistyped.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		invalid.Cause = "the file is empty"
	case !looksLikeRun(data):
		invalid.Cause, invalid.Fix = "this is not a run file: "+invalid.Cause, fixGiveRunFile
		return invalid
	case bytes.HasPrefix(data, []byte("<<<<<<< ")), bytes.Contains(data, []byte("\n<<<<<<< ")):
		invalid.Cause = "the file holds a merge conflict"
		invalid.Fix = "keep one side whole, or record it again with assay baseline --accept REASON"
	case errors.Is(err, io.ErrUnexpectedEOF):
		invalid.Cause = "the file is cut short"
	default:
		invalid.Cause = "the file is damaged: " + invalid.Cause
	}
	return damagedFile{invalid}
}
