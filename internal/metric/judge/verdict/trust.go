package verdict

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/assay/assay/internal/eval"
)

// Calibration is what a judge reads of the file that assay calibrate writes.
type Calibration struct {
	// Metric is the value that was compared with people's labels.
	Metric string
	Trust  eval.Trust
	// Warning is set when the named file is missing or stale.
	Warning string
}

// ReadCalibration looks up the judge with this fingerprint in the file at path,
// which may be "". A missing file is no error, as calibrating must be able to
// load the suite in order to write it. The error is an eval.Problem.
func ReadCalibration(readFile func(string) ([]byte, error), path, fingerprint string) (Calibration, error) {
	if path == "" {
		return Calibration{Trust: eval.Uncalibrated}, nil
	}
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Calibration{Trust: eval.Uncalibrated, Warning: fmt.Sprintf("the calibration %s does not exist yet; assay calibrate writes it", path)}, nil
	}
	var file struct {
		Metric      string `json:"metric"`
		Fingerprint string `json:"fingerprint"`
		Trusted     *bool  `json:"trusted"`
	}
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &file)
	}
	if err == nil && file.Trusted == nil {
		err = errors.New(`it has no "trusted"`)
	}
	switch {
	case err != nil:
		return Calibration{}, eval.Problem{
			Key: "calibration", Cause: fmt.Sprintf("%s cannot be read as a calibration: %v", path, err),
			Fix: "name another file, or remove this one and run assay calibrate",
		}
	case file.Fingerprint != fingerprint:
		return Calibration{Trust: eval.Stale, Warning: fmt.Sprintf("the calibration %s is stale: the judge's rubric, model or settings have changed since; run assay calibrate again", path)}, nil
	case *file.Trusted:
		return Calibration{Metric: file.Metric, Trust: eval.Trusted}, nil
	}
	return Calibration{Metric: file.Metric, Trust: eval.Untrusted}, nil
}
