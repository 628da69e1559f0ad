// Package assaytest gates an assay suite under go test.
package assaytest

import (
	"cmp"
	"os"
	"strconv"
	"testing"

	"github.com/assay/assay"
)

const recordCommand = "ASSAY_RECORD=1 go test -count=1"

// Run gates the suite at path, with a subtest for each rule and each must_pass case. It fails if a rule needs a baseline and there is none.
//
// With ASSAY_RECORD=1 in the environment it records the baseline instead, if the run passes the gate. ASSAY_ACCEPT then gives a
// reason to record it despite a regression.
func Run(t *testing.T, path string, options assay.Options) {
	t.Helper()
	record, err := strconv.ParseBool(cmp.Or(os.Getenv("ASSAY_RECORD"), "0"))
	if err != nil {
		t.Fatalf("ASSAY_RECORD is %q; set it to 1 to record the baseline", os.Getenv("ASSAY_RECORD"))
	}
	accept := os.Getenv("ASSAY_ACCEPT")
	if accept != "" && !record {
		t.Log("ASSAY_ACCEPT is not used without ASSAY_RECORD=1")
	}
	suite, err := assay.Load(path, options)
	if err != nil {
		t.Fatal(err)
	}
	var result *assay.Result
	if record {
		result, err = suite.RecordBaseline(t.Context(), accept)
	} else {
		result, err = suite.Gate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Log(result.Report)
	for _, test := range result.Tests {
		t.Run(test.Name, func(t *testing.T) {
			if test.Failed {
				t.Error(test.Explanation)
			} else if test.Skipped {
				t.Skip(test.Explanation)
			}
		})
	}
	switch {
	case !result.Passed:
		t.Errorf("The baseline is unchanged. To accept this run as the baseline: ASSAY_ACCEPT=REASON %s", recordCommand)
	case result.NeedsBaseline && !record:
		t.Errorf("%s has no baseline to compare with. Record one, and commit its file: %s", path, recordCommand)
	}
}
