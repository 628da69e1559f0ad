package runfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/eval"
)

const recordAgain = "give a file that assay run or assay baseline wrote"

// Read loads a run file or baseline with all its results. Its error is an eval.Problem.
func Read(path string) (*eval.Run, error) {
	at := eval.Position{File: path}
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, eval.Problem{Position: at, Cause: "cannot read the run: " + pathErr.Err.Error(), Fix: recordAgain}
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, eval.Problem{Position: at, Cause: err.Error(), Fix: recordAgain}
	}
	var run eval.Run
	err = decode(data, &run)
	switch {
	// A newer format may give a known key another type, so its number speaks first.
	case run.Format > eval.Format:
		return nil, eval.Problem{
			Position: at,
			Cause:    fmt.Sprintf("this file has format %d, from a newer assay; this one reads up to format %d", run.Format, eval.Format),
			Fix:      "upgrade assay",
		}
	case err != nil:
		return nil, damaged(path, data, err)
	case run.Format < 1 || run.Results == nil:
		return nil, eval.Problem{Position: at, Cause: `this is not a run file: it lacks "format" or "per_case_results"`, Fix: recordAgain}
	}
	restore(run.Results)
	if len(run.Definitions) == 0 {
		fillIn(&run)
	}
	return &run, nil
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

var errTrailing = errors.New("more follows the run")

// decode keeps numbers as they were written.
func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if decoder.More() {
		return errTrailing
	}
	return nil
}

func damaged(path string, data []byte, err error) eval.Problem {
	problem := eval.Problem{Position: eval.Position{File: path}, Cause: "this is not a run file: " + err.Error(), Fix: recordAgain}
	offset := int64(-1)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mistyped.Offset
		problem.Cause = fmt.Sprintf("this is not a run file: %q cannot be a JSON %s", mistyped.Field, mistyped.Value)
	}
	if offset >= 0 {
		problem.Line = 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
	}
	switch {
	case errors.Is(err, io.EOF):
		problem.Cause = "the file is empty"
	case errors.Is(err, io.ErrUnexpectedEOF):
		problem.Cause = "the file is cut short"
	case bytes.Contains(data, []byte("\n<<<<<<< ")):
		problem.Cause, problem.Fix = "the file holds a merge conflict", "keep one side whole, or record it again with assay baseline"
	}
	return problem
}
