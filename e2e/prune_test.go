package e2e

import (
	"os"
	"testing"
)

func TestPruningSaysWhatItDeletesAndGivesTheSpaceBack(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 400, exactRule+"cache: all\n")
	p.assay(0, "run", "-c", "suite.yaml", "--allow-missing-baseline")
	size := func() int64 {
		info, err := os.Stat(p.path(".assay/assay.db"))
		if err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	full := size()
	for age, words := range map[string]string{
		"6m": "6 minutes", "2w": "2 weeks", "6mo": "6 months", "1y": "1 year", "1h30m": "1 hour 30 minutes",
	} {
		p.assay(0, "cache", "prune", "--runs", "--older-than", age).says("older than "+words+", before 20", "Deleted 0 stored runs")
	}
	p.assay(0, "cache", "prune", "--older-than", "100y", "--dry-run").says("100 years, before 19")
	p.assay(2, "cache", "prune", "--older-than", "6M").says("6m for 6 minutes", "6mo for 6 months")
	p.assay(0, "cache", "prune", "--runs", "--older-than", "0s", "--dry-run").
		says("400 cached responses", "1 stored run", "1 report", "Nothing was deleted").omits("Deleted")
	p.assay(0, "cache", "prune", "--runs", "--older-than", "0s").says("Deleted 400 cached responses", "Deleted 1 stored run", "Freed ")
	if size() > full*3/4 {
		t.Errorf("the store went from %d bytes to %d", full, size())
	}
}
