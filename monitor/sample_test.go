package monitor

import (
	"encoding/json"
	"math"
	"os"
	"strconv"
	"testing"
)

func TestSampledMatchesTheSharedVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/sampling.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct {
		ID      string `json:"request_id"`
		Rate    float64
		Sampled bool
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("%d vectors, error %v", len(vectors), err)
	}
	for _, v := range vectors {
		if got := Sampled(v.ID, v.Rate); got != v.Sampled {
			t.Errorf("Sampled(%q, %v) = %v", v.ID, v.Rate, got)
		}
	}
}

func TestSampledShareIsTheRate(t *testing.T) {
	const n = 200_000
	for _, rate := range []float64{0.005, 0.07} {
		var count float64
		for i := range n {
			if Sampled("req-"+strconv.Itoa(i), rate) {
				count++
			}
		}
		if math.Abs(count/n-rate) > 4*math.Sqrt(rate*(1-rate)/n) {
			t.Errorf("rate %v sampled a share of %v", rate, count/n)
		}
	}
}

func TestSampledOutsideTheRange(t *testing.T) {
	for rate, want := range map[float64]bool{-1: false, math.NaN(): false, 2: true, math.Inf(1): true} {
		if got := Sampled("a", rate); got != want {
			t.Errorf("Sampled at %v = %v", rate, got)
		}
	}
}
