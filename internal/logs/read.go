// Package logs makes cases from what an application logged. A Reader turns files of many formats into entries, a Sampler keeps a
// random few of a stream of them, Spread picks among those by topic, and Entry.Row gives the case. The package calls no model.
package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/yamltree"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Reader reads logs, and passes each request in them to Add. Call Finish after the last file.
type Reader struct {
	Add func(*Entry)
	// Encoding is that of the files, or "" for UTF-8.
	Encoding string
	Stdin    io.Reader
	// Unread counts the rows that gave no entry, by their reason.
	Unread []Unread

	traces pendingTraces
	// batchFiles are the files with a batch's rows, and batchResults counts the results among those.
	batchFiles   []string
	batchResults int
}

// Unread counts the rows that could not be used for one reason.
type Unread struct {
	Reason string
	Rows   int
	// First is where the first of them is.
	First string
}

// maxReasons bounds Unread, since a reason may quote the row.
const maxReasons = 20

func (r *Reader) skip(source, reason string) {
	i := slices.IndexFunc(r.Unread, func(u Unread) bool { return u.Reason == reason })
	switch {
	case i >= 0:
		r.Unread[i].Rows++
	case len(r.Unread) >= maxReasons && reason != "other reasons":
		r.skip(source, "other reasons")
	default:
		r.Unread = append(r.Unread, Unread{reason, 1, source})
	}
}

// ReadFile reads one file. The error is a problem if the file as a whole cannot be read.
func (r *Reader) ReadFile(ctx context.Context, path string) error {
	switch extension := filepath.Ext(path); {
	case extension == ".pb" || extension == ".binpb":
		return r.readProtobuf(path)
	case path != Stdin && runfile.DetectKind(path) != runfile.OtherFile:
		return r.readRun(ctx, path)
	}
	return r.eachRow(ctx, path, r.skip, func(row map[string]any, source string) {
		if err := r.readRow(row, source, path); err != nil {
			r.skip(source, err.Error())
		}
	})
}

// Finish adds the traces that were waiting for more spans.
func (r *Reader) Finish() { r.releaseTraces(0) }

func (r *Reader) eachRow(ctx context.Context, path string, skip func(source, reason string), each func(map[string]any, string)) error {
	input, name := r.Stdin, "stdin"
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return yamltree.ReadProblem(path, err, "check the path")
		}
		defer file.Close()
		input, name = file, path
	}
	return dataset.Source{Path: name, Encoding: r.Encoding}.EachValue(input, func(value any, line int, unreadable string) error {
		source := fmt.Sprintf("%s:%d", name, line)
		switch row, isObject := value.(map[string]any); {
		case unreadable != "":
			skip(source, unreadable)
		case !isObject:
			skip(source, "it is not a JSON object")
		default:
			each(row, source)
		}
		return ctx.Err()
	})
}

// unknownRowError names a row's fields, and those that a row of a log needs.
func unknownRowError(row map[string]any) error {
	fields := cmp.Or(eval.ListFirst(slices.Sorted(maps.Keys(row)), 4, eval.Quote), "none")
	return fmt.Errorf(`it needs the fields "request" and "response", or "input" and "output"; it has %s`, fields)
}

func (r *Reader) readRow(row map[string]any, source, path string) error {
	if isExport(row) {
		return r.readExport(row, source)
	}
	if requests, isBatch := row["requests"].([]any); isBatch { // the body that creates one of Anthropic's batches
		for _, request := range requests {
			fields, _ := request.(map[string]any)
			if err := r.readRow(fields, source, path); err != nil {
				r.skip(source, err.Error())
			}
		}
		return nil
	}
	if row["input"] != nil && row["output"] != nil && row["request"] == nil {
		return r.readEvent(row, source)
	}
	request, response := bodies(row)
	batchID := eval.Text(row["custom_id"])
	if batchID != "" && (request == nil || response == nil) && !slices.Contains(r.batchFiles, path) {
		r.batchFiles = append(r.batchFiles, path)
	}
	switch {
	case request == nil && batchID != "":
		r.batchResults++
		return nil
	case request == nil:
		return unknownRowError(row)
	}
	e, err := readExchange(row, request, response)
	if err != nil {
		return err
	}
	if e.Source = source; !e.Answered {
		e.batchID = batchID
	}
	return r.add(e)
}

func (r *Reader) readEvent(row map[string]any, source string) error {
	if row["request_id"] == nil {
		row["request_id"] = "none"
	}
	delete(row, "time") // A case does not keep it, so its form does not matter.
	e, err := event.FromFields(row)
	if err != nil {
		return err
	}
	return r.add(&Entry{Event: *e, Source: source, Answered: true})
}

// AddEvent adds an event that came from elsewhere than a file.
func (r *Reader) AddEvent(e *event.Event, source string) {
	err := errors.New(e.Error)
	if e.Error == "" {
		err = r.add(&Entry{Event: *e, Source: source, Answered: true})
	}
	if err != nil {
		r.skip(source, err.Error())
	}
}

func (r *Reader) add(e *Entry) error {
	err := e.normalizeInput()
	if err == nil {
		r.Add(e)
	}
	return err
}

// readRun reads the first sample of each case of a run file or a baseline.
func (r *Reader) readRun(ctx context.Context, path string) error {
	run, err := runfile.Open(path)
	if err != nil {
		return err
	}
	for result, err := range run.EachResult(nil) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		source := path + "#" + result.CaseID
		if result.Repeat > 0 {
			continue
		}
		if result.Error != "" {
			r.skip(source, errFailed.Error())
		} else if err := r.add(entryOf(result, source)); err != nil {
			r.skip(source, err.Error())
		}
	}
	return nil
}

func entryOf(result *eval.Result, source string) *Entry {
	e := &Entry{Source: source, Answered: true, caseID: result.CaseID, Event: event.Event{
		Input: result.Input, Output: result.Text, ToolCalls: result.ToolCalls, Context: result.Context, Tags: result.Tags,
		Trace: result.Trace, Fields: map[string]any{},
	}}
	if result.Expected != nil {
		e.Fields["expected"] = result.Expected
	}
	if result.Documents != nil {
		var documents any
		_ = eval.DecodeJSON([]byte(eval.Text(result.Documents)), &documents) // What was encoded can be decoded.
		e.Fields["documents"] = documents
	}
	if reason := result.FinishReason(); reason != "" {
		e.Fields["finish_reason"] = reason
	} else if result.Ended != "" && result.Ended != eval.EndDone {
		e.Fields["finished"] = false
	}
	return e
}
