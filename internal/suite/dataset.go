package suite

import (
	"slices"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/yamltree"
)

// DatasetSource says how to read the suite's dataset, so that its cases have the ids and hashes of a run of the suite's own target.
func (s *Suite) DatasetSource() dataset.Source {
	source := dataset.Source{Path: s.Dataset, Encoding: s.Encoding, Fields: s.Fields, Recorded: s.ScoresRecordedOutputs()}
	source.Uses = s.conversationFields()
	source.NeedsInput = !slices.ContainsFunc(s.targetKeys("conversation"), func(key *yamltree.Node) bool { return key.Get("user") != nil })
	if len(s.targetKeys("tools")) > 0 {
		source.Uses = append(source.Uses, "mocks")
	}
	for _, m := range s.Metrics {
		needs := m.Metric.Needs(&eval.Case{Fields: map[string]any{}})
		source.Uses = slices.Concat(source.Uses, needs.Fields, needs.Hidden)
	}
	return source
}

// HiddenFields names the fields of a case that the suite or its metrics keep from the target.
func (s *Suite) HiddenFields(c *eval.Case) (hidden []string) {
	for _, name := range s.Hidden {
		hidden = append(hidden, dataset.CaseField(name))
		if field := s.Fields.FieldOf(name); field != "" && field != "input" { // named by its column
			hidden = append(hidden, field)
		}
	}
	for _, m := range s.Metrics {
		hidden = append(hidden, m.Metric.Needs(c).Hidden...)
	}
	if len(hidden) == 0 {
		return nil
	}
	// A conversation plays these, and keeps them from the target that it wraps.
	played := s.conversationFields()
	return slices.DeleteFunc(hidden, func(name string) bool { return slices.Contains(played, eval.Fold(name)) })
}

// conversationFields names the fields that the user of the suite's conversation plays, if it has one.
func (s *Suite) conversationFields() []string {
	if len(s.targetKeys("conversation")) == 0 {
		return nil
	}
	return []string{"scenario", "turns"}
}

// targetKeys returns a key as it is written at the top of the suite and in each variant.
func (s *Suite) targetKeys(name string) []*yamltree.Node {
	keys := []*yamltree.Node{s.root.Get(name)}
	for _, variant := range s.VariantNames() {
		keys = append(keys, s.root.Get("variants").Get(variant).Get(name))
	}
	return slices.DeleteFunc(keys, func(key *yamltree.Node) bool { return key == nil })
}

func (c *checker) checkDataset() {
	c.problems.AddAt(c.At("encoding"), dataset.CheckEncoding(c.Encoding))
	for _, p := range c.Fields.Check() {
		c.fail(c.At(p.Key), p.Fix, "%s", p.Cause)
	}
	for _, name := range c.Hidden {
		if name = dataset.CaseField(name); name == "input" || name == "id" {
			c.fail(c.At("hidden"), "remove it from hidden", "%q cannot be hidden, since the target needs it", name)
		}
	}
}
