// Package assaytest gates an assay suite under go test.
package assaytest

import (
	"os"
	"testing"

	"github.com/assay/assay"
)

// Run gates the suite at path, with a subtest for each rule and each must_pass case.
//
// With ASSAY_RECORD=1 in the environment it records the baseline instead, if the run passes the gate. ASSAY_ACCEPT then gives a
// reason to record it despite a regression.
func Run(t *testing.T, path string, options assay.Options) {
	t.Helper()
	suite, err := assay.Load(path, options)
	if err != nil {
		t.Fatal(err)
	}
	var result *assay.Result
	if os.Getenv("ASSAY_RECORD") == "1" {
		result, err = suite.RecordBaseline(t.Context(), os.Getenv("ASSAY_ACCEPT"))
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
}
