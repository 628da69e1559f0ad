package judgekit

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// Calibration is what a judge reads of the file that assay calibrate writes.
type Calibration struct {
	// Metric is the value that was compared with people's labels.
	Metric string
	Trust  eval.Trust
	// Warning is set when the named file is missing.
	Warning string
}

// ReadCalibration looks up the judge with this fingerprint in the file at path,
// which may be "". A missing file is no error, as calibrating must be able to
// load the suite in order to write it. The error is a problem.Problem.
func ReadCalibration(readFile func(string) ([]byte, error), path, fingerprint string) (Calibration, error) {
	if path == "" {
		return Calibration{Trust: eval.Uncalibrated}, nil
	}
	data, err := readFile(path)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return Calibration{
			Trust: eval.Uncalibrated, Warning: "the judge has no calibration yet (" + cause + "); assay calibrate writes it",
		}, nil
	}
	var file struct {
		Metric      string `json:"metric"`
		Fingerprint string `json:"fingerprint"`
		Trusted     *bool  `json:"trusted"`
	}
	if err = json.Unmarshal(data, &file); err == nil && file.Trusted == nil {
		err = errors.New(`it has no "trusted"`)
	}
	switch {
	case err != nil:
		return Calibration{}, problem.AtKey("calibration", fmt.Sprintf("%s cannot be read as a calibration: %v", path, err),
			"name another file, or remove this one and run assay calibrate")
	case file.Fingerprint != fingerprint:
		return Calibration{Trust: eval.Stale}, nil
	case *file.Trusted:
		return Calibration{Metric: file.Metric, Trust: eval.Trusted}, nil
	}
	return Calibration{Metric: file.Metric, Trust: eval.Untrusted}, nil
}
