package assay_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/assay/assay"
)

var capitals = map[string]string{"Norway": "Oslo", "Peru": "Lima", "한국": "서울", "Kenya": "Nairobi"}

func answer(_ context.Context, c assay.Case) (assay.Output, error) {
	return assay.Output{Text: "It is " + capitals[c.Input] + "."}, nil
}

func ExampleSuite_Run() {
	dir, _ := os.MkdirTemp("", "assay")
	defer os.RemoveAll(dir)
	short := assay.Metric{Name: "short", Version: "1"}
	short.Score = func(_ context.Context, _ assay.Case, o assay.Output) (float64, string, error) {
		if n := len([]rune(o.Text)); n > 12 {
			return 0, fmt.Sprint(n, " characters"), nil
		}
		return 1, "", nil
	}
	options := assay.Options{Target: answer, Metrics: []assay.Metric{short}, Store: filepath.Join(dir, "assay.db")}
	suite, err := assay.Load("testdata/capitals.yaml", options)
	if err != nil {
		log.Panic(err)
	}
	result, err := suite.Run(context.Background())
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%.2f (%.2f to %.2f)\n", result.Metrics["short"].Value, result.Metrics["short"].Low, result.Metrics["short"].High)
	// Output: 0.75 (0.30 to 0.95)
}

func ExampleSuite_Gate() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "assay")
	defer os.RemoveAll(dir)
	options := assay.Options{Target: answer, Baseline: filepath.Join(dir, "baseline.json"), Store: filepath.Join(dir, "assay.db")}
	before, err := assay.Load("testdata/capitals.yaml", options)
	if err == nil {
		_, err = before.RecordBaseline(ctx, "")
	}
	if err != nil {
		log.Panic(err)
	}

	options.Target = func(context.Context, assay.Case) (assay.Output, error) { return assay.Output{Text: "It is Oslo."}, nil }
	after, err := assay.Load("testdata/capitals.yaml", options)
	if err != nil {
		log.Panic(err)
	}
	result, err := after.Gate(ctx)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("passed:", result.Passed)
	for _, test := range result.Tests {
		fmt.Println(test.Name, "failed:", test.Failed)
	}
	// Output:
	// passed: false
	// contains failed: true
	// must_pass failed: false
	// must_pass[no] failed: false
}
