//go:build !linux

package netns

import "errors"

func isolate() error { return errors.ErrUnsupported }
