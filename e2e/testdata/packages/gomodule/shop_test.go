package shop

import (
	"context"
	"os"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/assaytest"
)

func TestCapitals(t *testing.T) {
	capitals := map[string]string{"Norway": "Oslo", "Peru": "Lima", "한국": "서울", "Kenya": "Nairobi"}
	delete(capitals, os.Getenv("FORGET"))
	answer := func(_ context.Context, c assay.Case) (assay.Output, error) {
		return assay.Output{Text: "It is " + capitals[c.Input] + "."}, nil
	}
	assaytest.Run(t, "capitals.yaml", assay.Options{Target: answer})
}
