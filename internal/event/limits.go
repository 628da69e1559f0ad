package event

import (
	"errors"
	"fmt"
)

// A value can take two bytes in a body and about a hundred once decoded, so a limit on the body's size does not bound memory.
const (
	// MaxValues is the most values in one event or span, counting those inside lists and objects.
	MaxValues = 250_000
	// MaxDepth is the most levels that an event or span may nest, as for a case.
	MaxDepth = 200

	maxBodyValues = 2_000_000
	maxBodyEvents = 500_000
)

// ErrTooLarge is wrapped by the error of a body that exceeds a limit.
var ErrTooLarge = errors.New("too large")

// One error for each limit.
var (
	ErrTooDeep       = fmt.Errorf("%w: an event or span may nest at most %d levels", ErrTooLarge, MaxDepth)
	errTooManyValues = fmt.Errorf("%w: an event or span may hold at most 250,000 values: leave out its long lists", ErrTooLarge)
	errBodyTooLarge  = fmt.Errorf("%w: a body may hold at most 2,000,000 values and 500,000 spans: send smaller batches", ErrTooLarge)
)

// Counter checks one body against the limits, before any of it is decoded. The zero value is ready.
type Counter struct{ events, values, inEvent int }

// StartEvent notes that the values which follow belong to another event or span.
func (c *Counter) StartEvent() { c.events, c.inEvent = c.events+1, 0 }

// Add counts one value.
func (c *Counter) Add() error {
	c.values++
	switch c.inEvent++; {
	case c.inEvent > MaxValues:
		return errTooManyValues
	case c.values > maxBodyValues || c.events > maxBodyEvents:
		return errBodyTooLarge
	}
	return nil
}

// AddJSON counts the values in JSON text whose events are nested outer levels deep. With an error it returns the
// offset of the event that it had reached. It leaves syntax errors to the decoder.
func (c *Counter) AddJSON(text []byte, outer int) (start int, err error) {
	// atValue is set where a value comes next. An object's key is counted in place of its value.
	depth, atValue := 0, true
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t', '\r', '\n':
			continue
		case ',':
			atValue = true
			continue
		case ']', '}':
			depth--
			atValue = depth == 0
			continue
		}
		if atValue {
			if depth == outer {
				start = i
				c.StartEvent()
			}
			if err := c.Add(); err != nil {
				return start, err
			}
		}
		if atValue = text[i] == '[' || text[i] == '{'; atValue {
			if depth++; depth > outer+MaxDepth {
				return start, ErrTooDeep
			}
		} else if text[i] == '"' {
			i = endOfString(text, i)
		}
	}
	return 0, nil
}

// endOfString returns the offset of the quote that closes the one at open.
func endOfString(text []byte, open int) int {
	i := open + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}
