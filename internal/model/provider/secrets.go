package provider

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/provider/wire"
)

const redacted = "[redacted]"

// Local servers are given placeholders such as "x" or "none" for keys. Taking
// those out of a reply would change its score, and out of an error its sense.
const (
	shortestInReply = 8
	shortestInError = 4
)

// secrets holds the spellings of an endpoint's secrets, the longest first.
type secrets []string

// add notes a secret, as it is and as a server may spell it in a URL or in JSON.
func (s *secrets) add(secret string) {
	quoted, _ := json.Marshal(secret)
	for _, spelling := range []string{secret, url.QueryEscape(secret), string(quoted[1 : len(quoted)-1]), strings.ReplaceAll(secret, "/", `\/`)} {
		if !slices.Contains(*s, spelling) {
			*s = append(*s, spelling)
		}
	}
	slices.SortFunc(*s, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

func (s secrets) clean(text string, shortest int) string {
	for _, secret := range s {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	return text
}

// cleanReply also mends text that is not UTF-8, so that a reply reads the same fresh and from the journal.
func (s secrets) cleanReply(reply model.Reply) model.Reply {
	clean := func(text string) string { return strings.ToValidUTF8(s.clean(text, shortestInReply), "\uFFFD") }
	reply.Text = clean(reply.Text)
	for i, call := range reply.ToolCalls {
		call.ID, call.Name, call.Arguments = clean(call.ID), clean(call.Name), wire.Arguments(clean(string(call.Arguments)))
		reply.ToolCalls[i] = call
	}
	return reply
}
