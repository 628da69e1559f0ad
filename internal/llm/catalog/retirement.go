package catalog

import (
	_ "embed"
	"fmt"
	"sync"
	"time"

	"github.com/assay/assay/internal/llm"
)

// retirementWarningPeriod is how long before a model's retirement its users are warned.
const retirementWarningPeriod = 90 * 24 * time.Hour

//go:embed retirements.tsv
var retirementsFile string

type retirement struct {
	Date date `json:"date"`
	// OrLater means that the model is guaranteed until Date, and that no retirement has been announced.
	OrLater bool `json:"or_later"`
}

var retirementTable = sync.OnceValue(func() table[retirement] {
	return newTable(retirementsFile, func(r retirement) retirement { return r })
})

// RetirementNotice returns a phrase such as "retires on 2027-01-14" for a model that is within
// 90 days of its retirement or past it, and otherwise "".
func RetirementNotice(e llm.Endpoint, now time.Time) string {
	r, found := retirementTable()(e.ProviderName, baseName(e.ProviderName, e.BaseModel))
	if !found || !usesListPrices(e) || r.Date.start.Sub(now) > retirementWarningPeriod {
		return ""
	}
	format := "retires on %s"
	switch past := !now.Before(r.Date.start); {
	case r.OrLater && past:
		format = "was guaranteed only until %s, and may be retired at any time"
	case r.OrLater:
		format = "may be retired as early as %s"
	case past:
		format = "reached its retirement date on %s"
	}
	return fmt.Sprintf(format, r.Date.start.Format(time.DateOnly))
}
