package code

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/sandbox"
)

const (
	// syntaxBatchSize is how many tests one program parses.
	syntaxBatchSize = 500
	// maxSyntaxErrors ends the check of a dataset that is wrong throughout, such as one in another language.
	maxSyntaxErrors = 10
)

// syntaxReport matches the failure of a language's parseTests: the index of a test, and what is wrong with it.
var syntaxReport = lazy.Regexp(`<(\d+)>(.*)</>`)

// syntaxCheck finds the tests that do not parse, which would fail every output. Only the interpreter can parse them, so they
// are collected while the dataset is validated, and parsed once the interpreter has started.
type syntaxCheck struct {
	mu    sync.Mutex
	cases []*eval.Case // with only a position and an id
	tests []string
	seen  map[string]bool
}

func (s *syntaxCheck) add(c *eval.Case) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	if !s.seen[c.ID] {
		s.seen[c.ID] = true
		s.cases, s.tests = append(s.cases, &eval.Case{ID: c.ID, Position: c.Position}), append(s.tests, c.Text("test"))
	}
}

func (s *syntaxCheck) run(ctx context.Context, r runner, lang language) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var problems problem.List
	for next := 0; next < len(s.tests) && len(problems) < maxSyntaxErrors; {
		batch := s.tests[next:min(next+syntaxBatchSize, len(s.tests))]
		result, err := r.run(ctx, program{test: fmt.Sprintf(lang.parseTests, eval.Text(batch))}, sandbox.Limits{Time: time.Minute})
		if err != nil {
			return err
		}
		report := syntaxReport().FindStringSubmatch(result.detail)
		if report == nil {
			next += len(batch)
			continue
		}
		index, _ := strconv.Atoi(report[1])
		c := s.cases[next+index]
		problems = append(problems, problem.At(c.Position,
			fmt.Sprintf("the test of case %s is not valid %s: %s", eval.Quote(c.ID), lang.name, report[2]),
			"correct the test, or set `language`; if it is only part of a program, give the whole in `program`"))
		next += index + 1
	}
	if len(problems) == 0 {
		s.cases, s.tests, s.seen = nil, nil, nil
	}
	return problems.Err()
}
