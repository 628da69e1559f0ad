package target

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// checkAttachmentsSent refuses a case whose attachments no template of an http
// request would send. A command and a function always get them.
func (a *application) checkAttachmentsSent(c *eval.Case) problem.List {
	s, isService := a.caller.(*service)
	sends := func(b *blank) bool {
		// A case's own field of either name takes the place of ours.
		return b.name == "input" || b.Uses("attachments") && !c.Has("attachments") || b.Uses("messages") && !c.Has("messages")
	}
	if !isService || c.Attachments() == nil || slices.ContainsFunc(s.blanks, sends) {
		return nil
	}
	return problem.List{{
		Position: c.Position,
		Cause:    fmt.Sprintf("case %q has %s, which the http target's request leaves out", c.ID, c.Attachments()[0].Label()),
		Fix:      `put "{{ messages }}" or "{{ attachments }}" in target.http.body`,
	}}
}

// withAttachmentList gives a case with no attachment an empty list of them, if an http request uses that list.
func (a *application) withAttachmentList(c *eval.Case) *eval.Case {
	s, isService := a.caller.(*service)
	if !isService || c.Has("attachments") || !slices.ContainsFunc(s.blanks, func(b *blank) bool { return b.Uses("attachments") }) {
		return c
	}
	listed := *c
	listed.Fields = maps.Clone(c.Fields)
	listed.Fields["attachments"] = []any{}
	return &listed
}
