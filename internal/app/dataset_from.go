package app

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/logs"
	"github.com/assay/assay/internal/metric/bertscore"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// These limit FromRequest.Cases. The sample is held in memory, and a spread takes time with the square of its size.
const (
	MaxCasesFromLogs = 100_000
	MaxSpreadCases   = 5000
)

// FromRequest asks for a dataset of cases sampled from logs.
type FromRequest struct {
	// Sources are files, logs.Stdin, or URLs of a running assay serve. Token is that server's, and Suite one that it monitors.
	Sources                []string
	Stdin                  io.Reader
	Encoding, Token, Suite string
	// Config is the suite whose online.redact is applied, beside Redact. If it is empty, that is the project's only suite, if any.
	Config string
	Redact []string
	Cases  int
	Seed   uint64
	// Spread covers the topics, by the embeddings of Model, which may be empty.
	Spread bool
	Model  string
	Output string
	Force  bool
}

// FromResult describes the dataset that was written.
type FromResult struct {
	Cases int
	// Requests counts those that were read, and Inputs the different inputs among them, up to logs.MaxCounted.
	Requests, Inputs int
	Unread           []logs.Unread
	// Repeats is as in logs.Sampler.
	Repeats float64
	// Pool counts the inputs that a spread chose among.
	Pool   int
	Topics []logs.Topic
	// Patterns counts the patterns of redact, and RedactedBy is the suite that gave some of them.
	Patterns   int
	RedactedBy string
	Omitted    logs.Omitted
	// Forced counts the cases from events that were sampled only because they asked to be.
	// AmbiguousIDs counts those of a batch whose custom_id was used more than once.
	Forced, AmbiguousIDs int
	PersonalData         []logs.PersonalData
}

// DatasetFrom samples logs, and writes the cases.
func (a *App) DatasetFrom(ctx context.Context, request FromRequest) (*FromResult, error) {
	result := &FromResult{}
	redactor, err := a.checkFromRequest(request, result)
	if err != nil {
		return nil, err
	}
	size := request.Cases
	if request.Spread {
		size = logs.PoolSize(size)
	}
	sampler := logs.NewSampler(size, request.Seed, request.Spread, redactor)
	reader := &logs.Reader{Add: sampler.Add, Encoding: request.Encoding, Stdin: request.Stdin}
	for _, source := range request.Sources {
		if strings.Contains(source, "://") {
			err = readServer(ctx, reader, source, request)
		} else {
			err = reader.ReadFile(ctx, source)
		}
		if err != nil {
			return nil, err
		}
	}
	reader.Finish()
	entries := sampler.Entries()
	if result.Requests, result.Inputs, result.Unread = sampler.Requests, sampler.Inputs(), reader.Unread; len(entries) == 0 {
		return nil, noRequestsProblem(reader)
	}
	result.Repeats = sampler.Repeats()
	if result.AmbiguousIDs, err = reader.AnswerBatches(ctx, entries); err != nil {
		return nil, err
	}
	for _, e := range entries {
		redactor.Redact(&e.Event)
		e.Why = "Picked at random from " + eval.Count(result.Requests, "request")
	}
	if request.Spread {
		vectors, err := a.embedEntries(ctx, request.Model, entries)
		if err != nil {
			return nil, err
		}
		result.Pool = len(entries)
		entries, result.Topics = logs.Spread(entries, vectors, request.Cases)
	}
	return result, result.write(request.Output, entries)
}

// checkFromRequest finds what is wrong with a request before any log is read, and returns its redactor.
func (a *App) checkFromRequest(request FromRequest, result *FromResult) (_ event.Redactor, err error) {
	var s *suite.Suite
	config, patterns := request.Config, request.Redact
	if found, _ := FindSuites(nil); config == "" && len(found) == 1 {
		config = found[0]
	}
	if config != "" {
		if s, err = a.LoadSuite(config); err != nil {
			return nil, err
		}
		defer s.Close()
		if patterns = slices.Concat(patterns, s.Online.Redact); len(s.Online.Redact) > 0 {
			result.RedactedBy = config
		}
	}
	var problems problem.List
	if limit := map[bool]int{false: MaxCasesFromLogs, true: MaxSpreadCases}[request.Spread]; request.Cases < 1 || request.Cases > limit {
		problems.Add(problem.New(fmt.Sprintf("--n is %d", request.Cases), "give a whole number from 1 to "+eval.Thousands(limit)))
	}
	if request.Model != "" && !request.Spread {
		problems.Add(problem.New("--embedding-model is used only with --spread", "add --spread, or leave the model out"))
	}
	redactor, err := event.NewRedactor(patterns)
	result.Patterns = len(redactor)
	problems.Add(err)
	problems.Add(dataset.CheckEncoding(request.Encoding))
	problems.Add(dataset.Source{Path: request.Output}.CheckFormat())
	guard := a.overwriteGuard(request.Force)
	guard.never = append(guard.never, protect("a log that the command reads", request.Sources...)...)
	problems.Add(guard.check(nil, nil, outputFile{path: request.Output, ifExists: "this file exists, and may hold someone's cases"}))
	return redactor, problems.Err()
}

// readServer reads every scored sample that a server has.
func readServer(ctx context.Context, reader *logs.Reader, address string, request FromRequest) error {
	query := url.Values{"suite": {request.Suite}, "limit": {strconv.Itoa(production.MaxPageSize)}}
	for {
		page, err := production.FetchSamples(ctx, address, request.Token, query)
		if err != nil {
			return err
		}
		for _, s := range page.Samples {
			reader.AddEvent(&s.Event, "production:"+s.RequestID)
		}
		if page.Next == nil {
			return nil
		}
		query.Set("after", *page.Next)
	}
}

func noRequestsProblem(reader *logs.Reader) error {
	const fix = `give a log with one {"request": …, "response": …} a line, or another form that assay dataset from --help lists`
	var problems problem.List
	for _, u := range reader.Unread {
		cause := fmt.Sprintf("%s: %s could not be used, this one first: %s", u.First, eval.Count(u.Rows, "row"), u.Reason)
		problems = append(problems, problem.New(cause, ""))
	}
	if reader.BatchResults() > 0 {
		return append(problems, problem.New("a batch's results do not hold its requests", "name the batch's input file too"))
	}
	return append(problems, problem.New("no request was found", fix))
}

func (a *App) embedEntries(ctx context.Context, model string, entries []*logs.Entry) ([][]float32, error) {
	texts := make([]string, len(entries))
	for i, e := range entries {
		texts[i] = e.TopicText()
	}
	a.note("embedding %s", eval.Count(len(texts), "input"))
	var done atomic.Int64
	defer a.Events.Progress(func() runner.Progress {
		return runner.Progress{Done: int(done.Load()), Total: len(texts), CostUSD: new(0.0)}
	})()
	return bertscore.EmbedSentences(ctx, model, texts, cmp.Or(a.CodeOutput, io.Discard), func(n int) { done.Store(int64(n)) })
}

func (r *FromResult) write(path string, entries []*logs.Entry) error {
	rows, today := make([]map[string]any, len(entries)), time.Now().UTC().Format(time.DateOnly)
	for i, e := range entries {
		if rows[i] = e.Row(today); e.Force {
			r.Forced++
		}
	}
	r.Omitted, r.PersonalData = logs.OmittedFrom(entries), logs.FindPersonalData(rows)
	written, err := dataset.Source{Path: path}.Replace(rows)
	r.Cases = len(written)
	return err
}
