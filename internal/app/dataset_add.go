package app

import (
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production"
)

// AddRequest asks for production samples to be added to a dataset as cases.
type AddRequest struct {
	// The dataset is the one at Path, or that of the suite in Config, whose fields are then respected.
	Path, Config, Encoding string
	// Server is the URL of a running assay serve, and Token its token. Suite is the monitored suite, if not the server's own.
	Server, Token, Suite string
	// The samples are those of RequestIDs, or else the Worst few by Metric, or else a Random few.
	// Since, such as 24h, limits the last two to recent traffic.
	RequestIDs    []string
	Worst, Random int
	Metric, Since string
	// AddedBy names who adds the cases.
	AddedBy string
	// Answer gives the samples their right answers. Those that it leaves out are not added.
	Answer func([]production.Sample) []AnsweredSample
}

// AnsweredSample is a production sample and its right answer, which may still be empty.
type AnsweredSample struct {
	production.Sample
	Expected string
}

// AddResult holds the new cases. Of the samples Found on the server, the dataset already had the Duplicates,
// and NoInput are traces whose input did not arrive.
type AddResult struct {
	Path                       string
	Added                      []*eval.Case
	Found, Duplicates, NoInput int
}

// AddCases fetches samples from a server, and appends to the dataset those whose input it does not have yet.
func (a *App) AddCases(ctx context.Context, request AddRequest) (result AddResult, _ error) {
	queries, err := request.queries()
	if err != nil {
		return result, err
	}
	d, err := a.openDataset(DatasetRequest{Path: request.Path, Config: request.Config, Encoding: request.Encoding})
	defer d.close()
	if result.Path = d.Path; err != nil {
		return result, err
	}
	// The dataset's problems come first, before anyone has typed an answer.
	set, err := OpenGoldenSet(d.source(), d.suite)
	if err != nil {
		return result, err
	}
	defer set.Close()
	var fresh []production.Sample
	for _, query := range queries {
		page, err := production.FetchSamples(ctx, request.Server, request.Token, query)
		if err != nil {
			return result, err
		}
		for _, s := range page.Samples {
			if result.Found++; s.Error != "" && s.Input == "" {
				result.NoInput++
			} else if set.Inputs.AddSample(&s, page.HasSystemPrompt) {
				fresh = append(fresh, s)
			}
		}
	}
	var rows []map[string]any
	for _, s := range request.Answer(fresh) {
		rows = append(rows, set.Row(&s.Sample, s.Expected, request.AddedBy))
	}
	result.Added, err = set.Add(rows...)
	result.Duplicates = result.Found - result.NoInput - len(fresh) + len(rows) - len(result.Added)
	return result, err
}

func (r AddRequest) queries() ([]url.Values, error) {
	var queries []url.Values
	for _, id := range r.RequestIDs {
		if id == "" {
			return nil, problem.New("--request-id is empty", "give the id that the application sent")
		}
		queries = append(queries, url.Values{"suite": {r.Suite}, "request_id": {id}})
	}
	if queries != nil {
		return queries, nil
	}
	order, n := "worst", r.Worst
	if r.Random != 0 {
		order, n = "random", r.Random
	}
	if n < 1 || n > production.MaxPageSize {
		return nil, problem.New(fmt.Sprintf("%d samples cannot be added", n),
			fmt.Sprintf("give a whole number from 1 to %d", production.MaxPageSize))
	}
	return []url.Values{{"suite": {r.Suite}, "order": {order}, "limit": {strconv.Itoa(n)}, "metric": {r.Metric}, "since": {r.Since}}}, nil
}
