package runner

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

func TestReorderGivesTheDatasetsOrderFromBoundedMemory(t *testing.T) {
	t.Parallel()
	const repeats, samples = 3, 3 * windowSamples
	for name, missing := range map[string]int{"the first is late": -1, "one never finishes": 7} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var tasks, want, got []*task
			for i := range samples {
				c, err := eval.NewCase(map[string]any{
					"id": fmt.Sprint("c", i/repeats), "tags": []any{"t"},
					"input": []any{map[string]any{"role": "user", "content": "두 줄\n질문"}},
				}, problem.Position{})
				if err != nil {
					t.Fatal(err)
				}
				if i%repeats > 0 {
					c = tasks[i-1].c
				}
				output := eval.Output{Text: "a\nb", Context: []string{}}
				result := eval.NewResult(&eval.Sample{Case: c, Repeat: i % repeats, Output: output})
				result.Set(eval.Score{Name: "f1", Value: 1 / float64(i+1), Note: eval.Note{Status: eval.Scored}})
				if tasks = append(tasks, &task{c: c, sequence: i, result: result}); i != missing {
					want = append(want, tasks[i])
				}
			}
			sorted := newReorderBuffer(func(t *task) error { got = append(got, t); return nil })
			for _, i := range append(rand.New(rand.NewPCG(1, 2)).Perm(samples-1), -1) {
				if i+1 != missing {
					if err := sorted.add(tasks[i+1]); err != nil || len(sorted.inMemory) > windowSamples {
						t.Fatalf("%d tasks are in memory: %v", len(sorted.inMemory), err)
					}
				}
			}
			if err := sorted.close(); err != nil || len(got) != len(want) {
				t.Fatalf("%d of %d tasks came out: %v", len(got), len(want), err)
			}
			for i := range want {
				if !reflect.DeepEqual(got[i].result, want[i].result) || !reflect.DeepEqual(got[i].c, want[i].c) {
					t.Fatalf("task %d is %+v of %+v, want %+v of %+v", i, got[i].result, got[i].c, want[i].result, want[i].c)
				}
				if i > 0 && got[i].c.ID == got[i-1].c.ID && got[i].c != got[i-1].c {
					t.Fatalf("two samples of %s have a Case each", got[i].c.ID)
				}
			}
		})
	}
}
