package web

import (
	"strings"
	"testing"
)

const ragSuite = "metrics: [exact_match, {type: retrieval, k: [2]}]\n"

func ragCase(id, answer, ranking string) fields {
	var documents []fields
	for name := range strings.FieldsSeq(ranking) {
		documents = append(documents, fields{"id": name, "text": "<p>About " + name})
	}
	return fields{"id": id, "input": "q", "expected": "yes", "output": answer, "documents": documents, "relevant": []string{"good"}}
}

func TestThePagesSayWhichHalfFailedAndWhichDocumentsMoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old := f.scoreRun(ragSuite, ragCase("sank", "yes", "good a b"), ragCase("misread", "yes", "good a"), ragCase("lost", "yes", "a good"))
	run := f.scoreRun(ragSuite, ragCase("sank", "no", "a c good"), ragCase("misread", "no", "good a"), ragCase("lost", "yes", "a b"))
	f.saveGateReport(old, run)
	overview := f.get(runURL(run.ID)).contains("Which half failed", "2 of 3", "no relevant document in the top 2 1",
		"retrieved, and the answer is still wrong 1", `left the top 2: "good" (was 1, now 3); entered: "c" (now 2)`)
	links := overview.findAll(`<th scope="row" class="capitalized"><a href="([^"]*retrieved[^"]*)"`)
	f.get(links[0]).listsIDs("sank")
	f.get(links[1]).listsIDs("misread")
	f.get(caseURL(run, "sank")).lacks("Context", "left the top").contains(
		"Left the top 2 good relevant was 1, now 3 Entered the top 2 c was not retrieved, now 2",
		"0 of 1 relevant in the top 2 1 a <p>About a 2 c <p>About c Below the top 2 3 good relevant <p>About good")
	f.get(caseURL(run, "lost")).contains("Relevant, but not retrieved: good")
}

func TestAListIsARankingOnlyToASuiteThatScoresRetrieval(t *testing.T) {
	t.Parallel()
	f, row := newFixture(t), fields{"id": "c", "input": "q", "expected": "x", "output": `["a", "b"]`, "relevant": []string{"b"}}
	f.get(caseURL(f.scoreRun("metrics: [retrieval]\n", row), "c")).contains("1 a 2 b relevant")
	f.get(caseURL(f.scoreRun(exactMatchSuite, row), "c")).contains(`["a", "b"]`).lacks("Documents")
}
