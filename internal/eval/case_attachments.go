package eval

import (
	"context"
	"encoding/base64"
	"maps"

	"github.com/assay/assay/internal/problem"
)

// Attachments returns the images and PDFs of the case's conversation, in order.
func (c *Case) Attachments() []*Attachment { return c.attachments }

// StoredInput returns the input as a run keeps it: with each attachment's name and hash, and without its bytes.
// A case with no input is known by its scenario, or else by its first turn.
func (c *Case) StoredInput() any {
	if !c.Has("input") {
		if first := FirstTurn(c.Fields); first != "" && !c.Has("scenario") {
			return first
		}
		return c.Fields["scenario"]
	}
	return c.inputWithAttachmentsAs((*Attachment).storedPart)
}

// InputIdentity returns a text that is equal for two cases with the same input, however their
// attachments are written and wherever the files are.
func (c *Case) InputIdentity() string { return Text(c.identityInput()) }

func (c *Case) identityInput() any {
	return c.inputWithAttachmentsAs(func(a *Attachment) any { return a.Identity() })
}

// HasInput reports whether an input that a run stored is the same as this case's input.
func (c *Case) HasInput(stored any) bool {
	if c.attachments == nil {
		return Text(stored) == Text(c.StoredInput())
	}
	old, err := NewCase(map[string]any{"input": stored}, problem.Position{})
	return err == nil && old.InputIdentity() == c.InputIdentity()
}

// inputWithAttachmentsAs returns the input with each attachment replaced by what form returns for it.
func (c *Case) inputWithAttachmentsAs(form func(*Attachment) any) any {
	if c.attachments == nil {
		return c.Fields["input"]
	}
	return replaceAttachments(c.turns, form)
}

func replaceAttachments(turns []any, form func(*Attachment) any) []any {
	return MapLeaves(turns, func(leaf any) any {
		if a, ok := leaf.(*Attachment); ok {
			return form(a)
		}
		return leaf
	}).([]any)
}

// fieldsWithInput returns a copy of the case's fields with the input replaced.
func (c *Case) fieldsWithInput(input any) map[string]any {
	fields := maps.Clone(c.Fields)
	fields["input"] = input
	return fields
}

// FindAttachment fills in a from the matching attachment of this case, if there is one. It is an AttachmentFinder.
func (c *Case) FindAttachment(a *Attachment) error {
	for _, own := range c.attachments {
		if a.SHA256 != "" && a.SHA256 == own.SHA256 || a.SHA256 == "" && a.Path == own.Path {
			a.MediaType, a.AttachmentInfo, a.File, a.Data, a.Load = own.MediaType, own.AttachmentInfo, own.File, own.Data, own.Load
		}
	}
	return nil
}

// LoadAttachmentsFrom makes the attachments that are neither URLs nor local files load through fetch, and drops any
// inline bytes from the case's fields. Call it before goroutines share the case.
func (c *Case) LoadAttachmentsFrom(ctx context.Context, fetch func(ctx context.Context, sha256 string) ([]byte, error)) {
	if c.attachments != nil {
		c.Fields["input"] = c.StoredInput()
	}
	for _, a := range c.attachments {
		if a.URL == "" && a.File == "" {
			a.Load = func() ([]byte, error) { return fetch(ctx, a.SHA256) }
		}
	}
}

// ForProgram returns the case as a user's program gets it, with the attachments' content in its fields. The input has them in the
// format of OpenAI's chat completions. The field "attachments" lists them too, unless the case has its own.
func (c *Case) ForProgram() (*Case, error) { return c.forProgram((*Attachment).Bytes) }

// ForTemplateCheck is ForProgram with one byte in place of each attachment's content. It is for checking templates without reading files.
func (c *Case) ForTemplateCheck() *Case {
	stubbed, _ := c.forProgram(func(*Attachment) ([]byte, error) { return []byte{0}, nil })
	return stubbed
}

func (c *Case) forProgram(content func(*Attachment) ([]byte, error)) (*Case, error) {
	if c.attachments == nil {
		return c, nil
	}
	full := *c
	full.attachments = nil
	loaded, listed := map[*Attachment]*Attachment{}, []any{}
	for _, a := range c.attachments {
		own := *a
		if a.URL == "" {
			var err error
			if own.Data, err = content(a); err != nil {
				return nil, err
			}
		}
		loaded[a], full.attachments = &own, append(full.attachments, &own)
		listed = append(listed, nonEmptyObject(
			"type", a.partType(), "name", a.Name, "media_type", a.MediaType, "path", a.File, "url", a.URL,
			"data", base64.StdEncoding.EncodeToString(own.Data),
		))
	}
	full.turns = replaceAttachments(c.turns, func(a *Attachment) any { return loaded[a] })
	full.Messages = nil
	for _, turn := range full.turns {
		messages, _ := parseTurn(turn) // It was read once already.
		full.Messages = append(full.Messages, messages...)
	}
	if full.Fields = c.fieldsWithInput(full.inputWithAttachmentsAs((*Attachment).chatPart)); !c.Has("attachments") {
		full.Fields["attachments"] = listed
	}
	return &full, nil
}

// ChatContent returns the content in the format of OpenAI's chat completions: a text, or a list of parts
// if there is an attachment. The message must belong to a case from ForProgram.
func (m *Message) ChatContent() any {
	if m.Parts == nil {
		return m.Content
	}
	parts := make([]any, len(m.Parts))
	for i, part := range m.Parts {
		if parts[i] = map[string]any{"type": "text", "text": part.Text}; part.Attachment != nil {
			parts[i] = part.Attachment.chatPart()
		}
	}
	return parts
}

// caseJSON is a Case without its methods.
type caseJSON Case

// MarshalJSON writes the case for a worker, without the bytes of its attachments.
func (c *Case) MarshalJSON() ([]byte, error) {
	sent := caseJSON(*c)
	if c.attachments != nil {
		sent.Fields = c.fieldsWithInput(c.StoredInput())
	}
	return []byte(Text(&sent)), nil
}

// UnmarshalJSON reads what MarshalJSON wrote. The attachments have no content before LoadAttachmentsFrom.
func (c *Case) UnmarshalJSON(data []byte) error {
	if err := DecodeJSON(data, (*caseJSON)(c)); err != nil || c.Messages == nil {
		return err
	}
	p := caseParser{Case: c}
	p.parseInput()
	return p.problems.Err()
}
