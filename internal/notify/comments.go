package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
)

var nextLink = lazy.Regexp(`<([^>]+)>;\s*rel="next"`)

// commentBody returns the JSON of a comment, and the hidden line at its start by which a later run finds it.
func commentBody(key, markdown string) (body []byte, marker string) {
	marker = fmt.Sprintf("<!-- assay:%s -->", eval.Fingerprint(key))
	return []byte(eval.Text(map[string]string{"body": marker + "\n" + markdown})), marker
}

// findComment returns the id of the first comment that starts with marker, or 0. A reply that quotes that comment does not match.
// list asks for the first page. Its token goes only to the API at root, whatever a Link says.
func findComment(ctx context.Context, list request, root, marker string) (int64, error) {
	for pages := 0; strings.HasPrefix(list.url, root+"/") && pages < 100; pages++ {
		body, header, err := list.send(ctx)
		if err != nil {
			return 0, err
		}
		var comments []struct {
			ID   int64  `json:"id"`
			Body string `json:"body"`
		}
		if err := json.Unmarshal(body, &comments); err != nil {
			return 0, fmt.Errorf("cannot read the list of comments: %w", err)
		}
		for _, comment := range comments {
			if strings.HasPrefix(comment.Body, marker) {
				return comment.ID, nil
			}
		}
		first, _, _ := strings.Cut(list.url, "&page=")
		list.url = ""
		// GitLab's links have its public address, which need not be the one that a job uses.
		if page := header.Get("X-Next-Page"); page != "" {
			list.url = first + "&page=" + page
		} else if link := nextLink().FindStringSubmatch(header.Get("Link")); link != nil {
			list.url = link[1]
		}
	}
	return 0, nil
}
