package report

import (
	"strings"
	"testing"
)

func TestJUnitNamesTellRunsOfOneSuiteApart(t *testing.T) {
	for want, choices := range map[string][2]string{
		"support": {}, "support[terse]": {"terse"}, "support[acme-3]": {"", "acme-3"}, "support[terse][acme-3]": {"terse", "acme-3"},
	} {
		view := regressed("late-refund", "billing")
		view.Run.Variant, view.Run.Setup.Model = choices[0], choices[1]
		got := render(t, view.JUnit)
		for _, attribute := range []string{`<testsuite name="NAME"`, `classname="NAME.cases"`, `classname="NAME.rules"`} {
			if attribute = strings.Replace(attribute, "NAME", want, 1); !strings.Contains(got, attribute) {
				t.Errorf("no %s in:\n%s", attribute, got)
			}
		}
	}
}
