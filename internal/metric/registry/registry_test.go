package registry

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/yamltree"
)

func TestEveryTypeAndOptionIsInTheManual(t *testing.T) {
	var manual string
	for _, page := range []string{"metrics.md", "judges.md", "bertscore.md", "code-tests.md"} {
		text, err := os.ReadFile(testkit.Root("docs", page))
		if err != nil {
			t.Fatal(err)
		}
		manual += string(text)
	}
	for _, metricType := range Types() {
		names := []string{metricType.Name}
		for _, option := range yamltree.Fields(reflect.TypeOf(metricType.Options()).Elem()) {
			names = append(names, option.Key)
		}
		for _, name := range names {
			if !strings.Contains(manual, "`"+name+"`") && !strings.Contains(manual, "`"+name+":") {
				t.Errorf("%s: the manual lacks %s", metricType.Name, name)
			}
		}
	}
}
