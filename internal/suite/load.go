package suite

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/target"
	"github.com/assay/assay/internal/yamltree"
)

// Suite is a validated suite with its metrics built. It is safe for concurrent use.
type Suite struct {
	File
	// Path is the suite's file, as it was named. Dir is its folder, absolute.
	Path, Dir string
	// Dataset is the dataset's path from the working folder, or "" if the suite names none.
	Dataset string
	Metrics []*metric.Built
	Models  llm.Catalog
	// Env is what the metrics were built with.
	Env metric.Env

	root  *yamltree.Node
	files *fileCache
	// metricsRunCode is set once a metric that runs code is built, even inside another metric or for a case's checks.
	metricsRunCode atomic.Bool
}

// metricEntries holds the metrics key. It is not in File, since the keys of each entry depend on its type.
type metricEntries struct {
	Metrics []*yamltree.Node `json:"metrics" doc:"Lists what is measured. Each entry is a metric type's name, or a map with \"type\" and that type's options. Default: by_type."` //nolint:lll
}

// Load reads and validates a suite. It starts no process, and opens the dataset only for a metric whose values depend on it.
// progress, which may be nil, receives lines about slow preparation.
//
// The error is a problem.List. If the YAML could be parsed, the valid parts of the suite are returned with the error, so that the
// caller can also report the dataset's problems.
func Load(path string, progress io.Writer) (*Suite, error) { return Extensions{}.Load(path, progress) }

// Extensions are what a Go program adds to a suite.
type Extensions struct {
	// Target, if set, replaces the suite's model or application.
	Target target.GoFunction
	// Metrics follow the suite's own. They take no options.
	Metrics []metric.Type
}

// Load is the package's Load, with the extensions.
func (e Extensions) Load(path string, progress io.Writer) (*Suite, error) {
	return e.load(&fileCache{Bundle: Bundle{Path: path, Files: map[string]string{}}, requested: map[string]bool{}}, progress)
}

func (e Extensions) load(files *fileCache, progress io.Writer) (*Suite, error) {
	root, err := files.parseSuite()
	if err != nil {
		return nil, err
	}
	path := files.Path
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	s := &Suite{File: defaults(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))), Path: path, Dir: dir, root: root, files: files}
	var entries metricEntries
	problems := s.decoder().Decode(root, "the suite", &s.File, &entries)
	if e.Target != nil {
		s.Settings = applyVariant(s.Settings, target.Settings{App: &target.App{Go: e.Target}})
	}
	if s.DatasetPath != "" {
		s.Dataset = files.resolve(s.DatasetPath)
	}
	for name, provider := range s.Providers {
		provider.Dir = dir
		s.Providers[name] = provider
	}
	s.Models = catalog.New(s.Providers, s.Prices)
	s.Env = metric.Env{
		Dir: dir, ReadFile: files.read, Models: s.Models, JudgeModel: s.JudgeModel,
		Concurrency: s.MaxConcurrency, Progress: cmp.Or(progress, io.Discard),
		Build: func(entry any, pos problem.Position) (*metric.Built, error) {
			return s.buildMetric(yamltree.FromValue(entry, pos))
		},
	}
	checks := checker{Suite: s, problems: problems}
	checks.buildMetrics(entries.Metrics, e.Metrics)
	checks.checkSettings()
	checks.checkRules()
	checks.checkOnline()
	return s, sortProblems(checks.problems, path).Err()
}

func (s *Suite) decoder() yamltree.Decoder { return yamltree.Decoder{ReadSource: s.files.readSource} }

// sortProblems sorts problems by file and line, with the suite's own first. It drops duplicates, which arise when several variants
// inherit one mistake.
func sortProblems(problems problem.List, path string) problem.List {
	var unique problem.List
	for _, p := range problems {
		if !slices.ContainsFunc(unique, func(q problem.Problem) bool { return q.Position == p.Position && q.Cause == p.Cause }) {
			unique = append(unique, p)
		}
	}
	slices.SortStableFunc(unique, func(a, b problem.Problem) int {
		return cmp.Or(strings.Compare(strings.TrimPrefix(a.File, path), strings.TrimPrefix(b.File, path)), a.Line-b.Line)
	})
	return unique
}

// At returns the position of a dotted key, such as gate.rules.0.metric. If the suite leaves the key out, it returns the position of the
// section that would hold it.
func (s *Suite) At(key string) problem.Position { return s.root.At(key) }

// Definitions describes every value that the metrics report, in the suite's order.
func (s *Suite) Definitions() []eval.Definition {
	var definitions []eval.Definition
	for _, m := range s.Metrics {
		definitions = append(definitions, m.Definitions...)
	}
	return definitions
}

// RunsCode reports whether a metric or target of the suite starts a program.
func (s *Suite) RunsCode() bool {
	apps := s.Settings.RunsCode()
	for _, variant := range s.Variants {
		apps = apps || variant.RunsCode()
	}
	return apps || s.metricsRunCode.Load()
}

// Close stops whatever the metrics started. Whoever calls Target must close that target.
func (s *Suite) Close() error {
	var errs []error
	for _, m := range s.Metrics {
		errs = append(errs, m.Close())
	}
	return errors.Join(errs...)
}
