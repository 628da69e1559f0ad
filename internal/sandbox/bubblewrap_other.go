//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

func openBubblewrap(context.Context) (driver, error) {
	return nil, errors.New("it runs on Linux only")
}
