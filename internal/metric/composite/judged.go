package composite

import "github.com/assay/assay/internal/metric"

// Judge returns the judge behind the cases of no known type, so that it can be
// calibrated. It is nil if that could not be built.
func (m *byType) Judge() metric.Metric {
	if m.judgeErr != nil {
		return nil
	}
	return m.judge.Metric
}
