package code

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

func TestTestsThatDoNotParseAreRefusedBeforeAnyOutput(t *testing.T) {
	t.Parallel()
	for language, tt := range map[string]struct{ valid, invalid, unusual string }{
		"python":     {"assert add(1, 2) == 3", "assert add(1, 2", "from __future__ import annotations\nassert f('<0>환불\\n</>', \"%s\")"},
		"javascript": {"assert(add(1, 2) === 3)", "assert(add(1, 2", "import a from 'node:assert';\na(await add('<0>%s</>'))"},
		"go":         {"func TestAdd(t *testing.T) {}", "func TestAdd(t *testing.T) { add(1, 2 }", "package add\nfunc main() {}"},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			needBubblewrap(t)
			m := build(t, func(o *options) { o.Language = language })
			testkit.Program(t, m.config.interpreter)
			tests := slices.Repeat([]string{tt.valid}, syntaxBatchSize+5)
			tests[1], tests[2], tests[len(tests)-1] = tt.invalid, tt.unusual, tt.invalid
			var problems problem.List
			for i, test := range tests {
				c := newCase(t, map[string]any{"id": fmt.Sprint("c", i), "test": test})
				problems = append(problems, m.Needs(c).Problems...)
				m.Observe(c)
			}
			problems.Add(m.Preflight(t.Context(), 1))
			if len(problems) != 2 || !strings.Contains(problems[0].Cause, `"c1" is not valid`) ||
				!strings.Contains(problems[1].Cause, fmt.Sprintf(`"c%d" is not valid`, len(tests)-1)) || problems[1].Line != 3 {
				t.Errorf("problems: %v", problems)
			}
		})
	}
}
