package metric

import (
	"context"

	"github.com/assay/assay/internal/eval"
)

// Stateless is a Metric that calls no model and keeps no state. One function of the sample gives its value, from 0 to 1.
type Stateless struct {
	// Name is the name of the value.
	Name string
	// Settings is everything that changes the value. Its JSON form goes into the fingerprint.
	Settings any
	// Fields must be in every case.
	Fields []string
	// Reads is what else of a case it reads.
	Reads eval.Reads
	// Check, if not nil, validates a case that has all the Fields.
	Check func(c *eval.Case) error
	// Grade scores a sample.
	Grade func(in *Input) (eval.Score, error)
}

// Values describes the one value.
func (m *Stateless) Values() []eval.Definition { return UnitValues(m.Settings, m.Name) }

// Needs returns the required fields, and the problem that Check finds.
func (m *Stateless) Needs(c *eval.Case) Needs {
	needs := Needs{Fields: m.Fields, Reads: m.Reads}
	for _, field := range m.Fields {
		if !c.Has(field) {
			return needs
		}
	}
	if m.Check != nil {
		needs.Problems.AddAt(c.Position, m.Check(c))
	}
	return needs
}

// Score grades the sample.
func (m *Stateless) Score(_ context.Context, in *Input) ([]eval.Score, error) {
	score, err := m.Grade(in)
	return []eval.Score{score}, err
}

// UnitValues defines a value from 0 to 1 for each name, with settings in its fingerprint.
func UnitValues(settings any, names ...string) []eval.Definition {
	values := make([]eval.Definition, len(names))
	for i, name := range names {
		values[i] = eval.Definition{Name: name, Max: 1, Fingerprint: eval.Fingerprint(name, settings)}
	}
	return values
}

// ExpectedField returns the Fields of a metric that compares with the case's answer.
func ExpectedField() []string { return []string{"expected"} }

// Pass is the top score.
func Pass() eval.Score { return eval.Score{Value: 1} }

// Fail is the bottom score, with its reason.
func Fail(reason string) eval.Score { return Partial(0, reason) }

// Partial is a score with the reason why it is no higher.
func Partial(value float64, reason string) eval.Score {
	return eval.Score{Value: value, Note: eval.Note{Reason: reason}}
}

// Found is the top score of a metric that found what it searches for. With not: true that becomes a failure, so then its
// reason says what was found.
func Found(negated bool, what string) eval.Score {
	if negated {
		return Partial(1, what)
	}
	return Pass()
}
