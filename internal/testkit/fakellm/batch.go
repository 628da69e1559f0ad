package fakellm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
)

// BatchFailures scripts failures of whole batches. Reply scripts single results, which always come back in reverse order.
type BatchFailures struct {
	// Hold keeps every batch in progress.
	Hold bool
	// Stray adds a result that nobody asked for.
	Stray bool
	// Forget answers 404 about every batch submitted so far.
	Forget bool
	// Invalid fails each new OpenAI batch as a whole, with this message.
	Invalid string
	// OnPoll, if set, is called at each poll, before it is answered.
	OnPoll func()
}

type batch struct {
	id, url         string
	api             llm.API
	size            int
	results, errors string // JSON Lines
	expired, gone   bool
	invalid         string
}

// SetBatchFailures replaces the scripted failures of whole batches.
func (s *Server) SetBatchFailures(failures BatchFailures) {
	s.withLock(func() {
		s.batchFailures = failures
		for _, b := range s.batches {
			b.gone = failures.Forget
		}
	})
}

// Batches returns the number of requests in each batch so far.
func (s *Server) Batches() (sizes []int) {
	s.withLock(func() {
		for _, b := range s.batches {
			sizes = append(sizes, b.size)
		}
	})
	return sizes
}

func (s *Server) routeBatches(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/messages/batches", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.submit(w, r, llm.Anthropic, gjson.GetBytes(body, "requests").Array())
	})
	mux.HandleFunc("POST /v1/batches", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var entries []gjson.Result
		for line := range strings.Lines(s.file(gjson.GetBytes(body, "input_file_id").String())) {
			if entries = append(entries, gjson.Parse(line)); gjson.Get(line, "url").Str != gjson.GetBytes(body, "endpoint").Str {
				http.Error(w, "every request must have the batch's endpoint as its url", http.StatusBadRequest)
				return
			}
		}
		s.submit(w, r, llm.OpenAI, entries)
	})
	mux.HandleFunc("POST /v1/files", s.upload)
	mux.HandleFunc("GET /v1/messages/batches/{id}", s.poll)
	mux.HandleFunc("GET /v1/batches/{id}", s.poll)
	download := func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, s.file(r.PathValue("id"))) }
	mux.HandleFunc("GET /v1/messages/batches/{id}/results", download)
	mux.HandleFunc("GET /v1/files/{id}/content", download)
}

func (s *Server) file(id string) (content string) {
	s.withLock(func() { content = s.files[id] })
	return content
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request) {
	file, _, err := r.FormFile("file")
	if err != nil || r.FormValue("purpose") != "batch" {
		http.Error(w, "expected a file whose purpose is batch", http.StatusBadRequest)
		return
	}
	defer file.Close()
	content, _ := io.ReadAll(file)
	s.withLock(func() {
		id := fmt.Sprint("file-", len(s.files))
		s.files[id] = string(content)
		writeJSON(w, http.StatusOK, object{
			"id": id, "object": "file", "bytes": len(content), "created_at": 1,
			"filename": "input.jsonl", "purpose": "batch", "status": "processed",
		})
	})
}

var validCustomID = lazy.Regexp(`^[a-zA-Z0-9_-]{1,64}$`)

// submit answers every entry at once, and keeps the results for later polls.
func (s *Server) submit(w http.ResponseWriter, r *http.Request, api llm.API, entries []gjson.Result) {
	seen := map[string]bool{}
	for _, entry := range entries {
		id := entry.Get("custom_id").String()
		if !validCustomID().MatchString(id) || seen[id] {
			http.Error(w, "bad or repeated custom_id "+id, http.StatusBadRequest)
			return
		}
		seen[id] = true
	}
	b := &batch{api: api, size: len(entries)}
	var failures BatchFailures
	s.withLock(func() {
		failures, b.id, b.invalid = s.batchFailures, fmt.Sprint("batch_", len(s.batches)), s.batchFailures.Invalid
		b.url, s.batches = s.URL+r.URL.Path+"/"+b.id, append(s.batches, b)
	})
	for _, entry := range slices.Backward(entries) {
		call := chatCall(entry.Get("body"))
		if api == llm.Anthropic {
			call = anthropicCall(entry.Get("params"))
		} else if entry.Get("url").Str == "/v1/responses" {
			call = responsesCall(entry.Get("body"))
		}
		call.Header, call.Batch = r.Header, b.id
		b.add(entry.Get("custom_id").String(), call, s.answer(call))
	}
	if failures.Stray {
		b.add("stray", Call{}, Reply{Text: "stray"}.withDefaults(Call{}))
	}
	s.withLock(func() { s.files[b.id], s.files[b.id+"-errors"] = b.results, b.errors })
	writeJSON(w, http.StatusOK, b.status(false))
}

func (b *batch) add(id string, call Call, r Reply) {
	if r.Missing {
		return
	}
	row, file := object{"custom_id": id}, &b.results
	switch {
	case b.api == llm.Anthropic && r.Expired:
		row["result"] = object{"type": "expired"}
	case b.api == llm.Anthropic && r.Status != 0:
		row["result"] = object{"type": "errored", "error": anthropicBody(call, r)}
	case b.api == llm.Anthropic:
		row["result"] = object{"type": "succeeded", "message": anthropicBody(call, r)}
	case r.Expired:
		row["error"], b.expired = object{"code": "batch_expired", "message": "The completion window ended first."}, true
	case call.API == llm.Responses:
		row["response"], row["error"] = object{"status_code": cmp.Or(r.Status, http.StatusOK), "body": responsesBody(call, r)}, nil
	default:
		row["response"], row["error"] = object{"status_code": cmp.Or(r.Status, http.StatusOK), "body": chatBody(call, r)}, nil
	}
	if b.api == llm.OpenAI && (r.Expired || r.Status != 0) {
		file = &b.errors
	}
	line, _ := json.Marshal(row)
	*file += string(line) + "\n"
	if r.Twice {
		*file += string(line) + "\n"
	}
}

func (s *Server) poll(w http.ResponseWriter, r *http.Request) {
	var onPoll func()
	s.withLock(func() { onPoll = s.batchFailures.OnPoll })
	if onPoll != nil {
		onPoll()
	}
	s.withLock(func() {
		for _, b := range s.batches {
			if b.id == r.PathValue("id") && !b.gone {
				writeJSON(w, http.StatusOK, b.status(!s.batchFailures.Hold))
				return
			}
		}
		writeJSON(w, http.StatusNotFound, object{"error": object{"type": "not_found_error", "message": "no such batch"}})
	})
}

func (b *batch) status(ended bool) object {
	done := 0
	body := object{"id": b.id, "status": "in_progress", "processing_status": "in_progress"}
	if b.api == llm.Anthropic {
		const day = "2026-01-01T00:00:00Z"
		maps.Copy(body, object{"type": "message_batch", "created_at": day, "expires_at": day, "results_url": b.url + "/results"})
	} else {
		maps.Copy(body, object{"object": "batch", "created_at": 1, "completion_window": "24h", "endpoint": "", "input_file_id": ""})
	}
	switch {
	case ended && b.api == llm.OpenAI && b.invalid != "":
		body["status"], body["errors"] = "failed", object{"data": []object{{"message": b.invalid}}}
	case ended:
		done, body["status"], body["processing_status"] = b.size, "completed", "ended"
		if b.expired {
			body["status"] = "expired"
		}
		if b.results != "" {
			body["output_file_id"] = b.id
		}
		if b.errors != "" {
			body["error_file_id"] = b.id + "-errors"
		}
	}
	body["request_counts"] = object{
		"total": b.size, "completed": done, "failed": 0, "processing": b.size - done,
		"succeeded": done, "errored": 0, "canceled": 0, "expired": 0,
	}
	return body
}
