package eval

import (
	"maps"
	"slices"
)

// hashOfRead returns Hashes.Read. A known field counts as read, and so does any field of a case that the user's code is given whole.
func (c *Case) hashOfRead(target, metrics Reads) string {
	if target.WholeCase || metrics.WholeCase {
		return ""
	}
	unread := func(name string, _ any) bool {
		same := func(read string) bool { return Fold(read) == Fold(name) }
		return !slices.Contains(KnownFields(), name) && !slices.Contains(agentFields, name) &&
			!slices.ContainsFunc(target.Fields, same) && !slices.ContainsFunc(metrics.Fields, same)
	}
	for name := range c.Fields {
		if unread(name, nil) {
			fields := c.fieldsWithInput(c.identityInput())
			maps.DeleteFunc(fields, unread)
			return contentHash(fields)
		}
	}
	return ""
}

// agentFields shape a conversation or a tool loop, though no prompt or metric names them.
var agentFields = []string{"scenario", "turns", "mocks", "hidden"}
