// Package jinja interprets Jinja 3.1 with Python's rules for numbers, text and
// comparisons. Where it cannot give Jinja's exact result, it returns an error.
// It differs on purpose in how values print and in how strict it is about
// missing ones; docs/reference/templates.md lists those differences.
//
// Inside the package, errors are raised as a panic with an *Error. The exported functions recover and return it.
package jinja

import (
	"fmt"
	"slices"
	"strings"
)

// Template is a parsed template, safe for concurrent use.
type Template struct {
	body block
	// Names holds the first use of each name that the template reads.
	Names []Name
}

// Name is a name that a template reads.
type Name struct {
	Text string
	// Line counts from 1.
	Line int
	// Optional is set if the name is used in a condition or with a default, where it may be undefined.
	Optional bool
	// local is set when the template also gives the name a value.
	local bool
}

// Error is an error in parsing or rendering a template.
type Error struct {
	// Line counts from 1.
	Line  int
	Cause string
	// Fix may be empty.
	Fix string
	// Missing is the name that had no value, if that caused the error.
	Missing string
	// Unknown is the filter, test, method or tag that does not exist, if that caused the error. Choices are those that do.
	Unknown string
	Choices []string

	// failsForAnyValue is set when other values of the same types would fail too.
	failsForAnyValue bool
	// fromPlaceholder is set if a Placeholder may have caused the error. originKnown is set if that was
	// already decided when a value turned out to be missing, so the operation that uses the value does not change it.
	fromPlaceholder, originKnown bool
}

func (e *Error) Error() string { return e.Cause }

func fail(format string, args ...any) { panic(errorf(format, args...)) }

func errorf(format string, args ...any) *Error { return &Error{Cause: fmt.Sprintf(format, args...)} }

// staticError returns an error that other values of the same types would cause too.
func staticError(cause, fix string) *Error {
	return &Error{Cause: cause, Fix: fix, failsForAnyValue: true}
}

// catch runs f and returns the error that it raises. An error without a line gets the value of *line at that moment.
func catch(line *int, f func()) (err *Error) {
	defer func() {
		if cause := recover(); cause != nil {
			var ours bool
			if err, ours = cause.(*Error); !ours {
				err = errorf("internal error: %v", cause)
			}
			if err.Line == 0 {
				err.Line = *line
			}
		}
	}()
	f()
	return nil
}

// Parse reads a template whose line breaks are all \n.
func Parse(text string) (*Template, *Error) {
	t, p := &Template{}, &parser{}
	if err := catch(&p.line, func() { t.body = p.template(text) }); err != nil {
		return nil, err
	}
	index := map[string]int{}
	for _, use := range p.uses {
		i, seen := index[use.Text]
		if !seen {
			i, index[use.Text] = len(t.Names), len(t.Names)
			t.Names = append(t.Names, Name{Text: use.Text, Line: use.Line, local: p.assigned[use.Text]})
		}
		t.Names[i].Optional = t.Names[i].Optional || use.Optional && !t.Names[i].local
	}
	return t, nil
}

// Lookup returns the value of a name: anything that encoding/json decodes with UseNumber, a []string or a Placeholder.
// The template works on a copy.
type Lookup func(name string) (value any, ok bool)

// Placeholder replaces a value that is not known yet. Value must have the real value's type.
type Placeholder struct{ Value any }

// Render fills the template.
func (t *Template) Render(lookup Lookup) (string, *Error) {
	r := newRenderer(lookup)
	if err := catch(&r.line, func() { r.run(t.body) }); err != nil {
		return "", err
	}
	return r.out.String(), nil
}

// Check renders the template and returns its errors: each missing name, or else the first other error.
// It leaves out errors that might not happen with a Placeholder's real value.
func (t *Template) Check(lookup Lookup) (errs []*Error) {
	r := newRenderer(lookup)
	r.report = func(err *Error) {
		if err.Missing == "" {
			if errs == nil && (err.failsForAnyValue || !err.fromPlaceholder) {
				errs = append(errs, err)
			}
			return
		}
		// With a placeholder's real value, the template might take another branch, which sets the name.
		settable := r.placeholderReads > 0 && slices.ContainsFunc(t.Names, func(n Name) bool { return n.local && n.Text == err.Missing })
		if !settable && !slices.ContainsFunc(errs, func(f *Error) bool { return f.Missing == err.Missing }) {
			errs = append(errs, err)
		}
	}
	if err := catch(&r.line, func() { r.run(t.body) }); err != nil {
		r.report(err)
	}
	return errs
}

// renderer is the state of one rendering.
type renderer struct {
	lookup Lookup
	// fields caches the results of lookup.
	fields map[string]field
	scope  *scope
	out    *strings.Builder
	line   int
	// lenient is set inside a condition, where a missing value is empty rather than an error.
	lenient  bool
	escaping bool
	budget

	// report is set only by Check. It collects a statement's error, and rendering continues with the next statement.
	report func(*Error)
	// placeholderReads counts the reads of placeholders. usesPlaceholder is set if an operand of the current operation came from one.
	placeholderReads int
	usesPlaceholder  bool
}

type field struct {
	value         any
	isPlaceholder bool
}

func newRenderer(lookup Lookup) *renderer {
	return &renderer{lookup: lookup, fields: map[string]field{}, out: &strings.Builder{}}
}
