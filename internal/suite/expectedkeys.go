package suite

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/metric/structured"
)

// expectedKeys implements metric.Env.ExpectedKeys. It keeps the keys in the bundle, since a worker has no dataset. It passes over
// rows that cannot be read, which a run reports.
func (s *Suite) expectedKeys(most int) []string {
	if s.files.bundleOnly || s.files.ExpectedKeys != nil {
		return s.files.ExpectedKeys
	}
	keys := map[string]bool{}
	if s.Dataset != "" {
		for c, err := range s.DatasetSource().Cases() {
			if err != nil {
				continue
			}
			object, _ := structured.ExpectedObject(c)
			for key := range object {
				keys[key] = true
			}
			if len(keys) > most {
				break
			}
		}
	}
	if len(keys) == 0 {
		keys = s.keysInRules()
	}
	s.files.ExpectedKeys = slices.Sorted(maps.Keys(keys))
	return s.files.ExpectedKeys
}

// keysInRules returns the keys whose values the rules and alerts name, so that a server can load the suite without its dataset.
func (s *Suite) keysInRules() map[string]bool {
	keys := map[string]bool{}
	add := func(value string) {
		if key, ok := strings.CutPrefix(value, structured.FieldValuePrefix); ok {
			keys[key] = true
		}
	}
	for _, rule := range s.Gate.Rules {
		add(rule.Metric)
	}
	for _, alert := range s.Online.Alerts {
		add(alert.Metric)
	}
	return keys
}
