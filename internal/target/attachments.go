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
	s, isHTTP := a.caller.(*httpCaller)
	sends := func(t *requestTemplate) bool {
		// A case's own field of either name overrides the one that assay provides.
		return t.soleVariable == "input" || t.Uses("attachments") && !c.Has("attachments") || t.Uses("messages") && !c.Has("messages")
	}
	if !isHTTP || c.Attachments() == nil || slices.ContainsFunc(s.templates, sends) {
		return nil
	}
	return problem.List{problem.At(c.Position,
		fmt.Sprintf("case %q has %s, which the http target's request leaves out", c.ID, c.Attachments()[0].Label()),
		`put "{{ messages }}" or "{{ attachments }}" in target.http.body`)}
}

// withAttachmentList gives a case with no attachment an empty list of them, if an http request uses that list.
func (a *application) withAttachmentList(c *eval.Case) *eval.Case {
	s, isHTTP := a.caller.(*httpCaller)
	usesList := func(t *requestTemplate) bool { return t.Uses("attachments") }
	if !isHTTP || c.Has("attachments") || !slices.ContainsFunc(s.templates, usesList) {
		return c
	}
	listed := *c
	listed.Fields = maps.Clone(c.Fields)
	listed.Fields["attachments"] = []any{}
	return &listed
}
