package version

import "testing"

func TestSourceOf(t *testing.T) {
	for name, want := range map[string]Source{
		"1.2.3": {Tag: "v1.2.3"}, "v1.2.3-rc.1": {Tag: "v1.2.3-rc.1"}, unreleased: {},
		"v0.0.0-20261231120000-0123456789ab": {Commit: "0123456789ab"}, "v1.2.4-0.20261231120000-0123456789ab": {Commit: "0123456789ab"},
	} {
		if got := SourceOf(name); got != want {
			t.Errorf("%s comes from %+v, want %+v", name, got, want)
		}
	}
}
