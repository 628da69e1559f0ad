package target

import (
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

func TestAFirstParameterWithAUsualNameGetsTheInput(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	dir := t.TempDir()
	testkit.Write(t, dir, "app.py", `
def alone(question: str): return question
def with_field(query: str, city: str): return query + " " + city
def second(city: str, text: str = "default"): return text
def beside_input(question: str, input: str): return question
def unusual(ticket: str): return ticket
`)
	const row = "id: a, input: Hi, city: Oslo"
	target := build(t, dir, "target: {python: 'app.py:alone'}")
	testkit.Check(target.Check(metrictest.Case(t, row)).Err())
	testkit.Check(target.Preflight(t.Context()))
	checkContains(t, Reads(target).Fields, `"input"`)
	for name, want := range map[string]string{
		"alone": `"output":"Hi"`, "with_field": `"output":"Hi Oslo"`, "second": `"output":"default"`,
		"beside_input": `has the parameter \"question\"`, "unusual": "fields: {input: input, ticket: input}",
	} {
		target.(*application).caller.(*functionCaller).function.Name = name
		checkContains(t, answer(t, target, row), want)
	}
}
