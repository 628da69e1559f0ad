package store

import (
	"fmt"
	"time"
)

// timeColumn scans a time column. Times are stored as microseconds since 1970,
// which both databases compare and bucket alike.
type timeColumn struct{ into *time.Time }

// Scan reads the column as a UTC time, and NULL as the zero time.
func (i timeColumn) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		*i.into = time.Time{}
	case int64:
		*i.into = time.UnixMicro(v).UTC()
	default:
		return fmt.Errorf("a time column holds a %T", value)
	}
	return nil
}

// microsOrNow is the stored form of t, or of the present if t is zero.
func microsOrNow(t time.Time) int64 {
	if t.IsZero() {
		t = time.Now()
	}
	return t.UnixMicro()
}
