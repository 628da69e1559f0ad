package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// ErrNoMergeRequest says that the pipeline is not for a merge request, so there is nowhere to post a note.
var ErrNoMergeRequest = errors.New("this is not a merge request's pipeline")

const gitLabTokenHeader = "Private-Token"

// GitLab is a job of GitLab CI, as its variables describe it.
type GitLab struct{ Getenv func(string) string }

// CheckCanComment returns the reason why Comment would fail, as far as that is known without a request.
func (g GitLab) CheckCanComment() error {
	switch {
	case g.apiURL() == "":
		return errors.New("CI_API_V4_URL is not set, so this is not GitLab CI")
	case g.Getenv("CI_MERGE_REQUEST_IID") == "":
		return ErrNoMergeRequest
	case g.Getenv("GITLAB_TOKEN") == "":
		return errors.New("GITLAB_TOKEN is not set, and CI_JOB_TOKEN cannot post notes; " +
			"add an access token with the api scope as a CI/CD variable that is masked and not protected")
	}
	return nil
}

// Comment keeps one note for each key up to date on the merge request.
func (g GitLab) Comment(ctx context.Context, key, markdown string) error {
	if err := g.CheckCanComment(); err != nil {
		return err
	}
	// GitLab runs a line that starts with a slash as a quick action, such as /merge.
	body, marker := commentBody(key, strings.ReplaceAll("\n"+markdown, "\n/", "\n&#47;")[1:])
	project := cmp.Or(g.Getenv("CI_MERGE_REQUEST_PROJECT_ID"), g.Getenv("CI_PROJECT_ID"))
	notes := fmt.Sprintf("%s/projects/%s/merge_requests/%s/notes", g.apiURL(), url.PathEscape(project), g.Getenv("CI_MERGE_REQUEST_IID"))
	id, err := findComment(ctx, g.request(http.MethodGet, notes+"?sort=desc&per_page=100", nil), g.apiURL(), marker)
	if err != nil {
		return explainRefusal(err)
	}
	if id != 0 {
		// A note can be edited only by its author, who may be an earlier token. The next run then finds the newer note first.
		_, _, err = g.request(http.MethodPut, fmt.Sprintf("%s/%d", notes, id), body).send(ctx)
		if status := statusOf(err); status != http.StatusForbidden && status != http.StatusNotFound {
			return explainRefusal(err)
		}
	}
	_, _, err = g.request(http.MethodPost, notes, body).send(ctx)
	return explainRefusal(err)
}

func explainRefusal(err error) error {
	switch statusOf(err) {
	case http.StatusUnauthorized:
		return fmt.Errorf("GITLAB_TOKEN has expired, or is not an access token (%w)", err)
	case http.StatusForbidden, http.StatusNotFound:
		return fmt.Errorf("GITLAB_TOKEN needs the api scope, and at least the role Reporter in this project (%w)", err)
	}
	return err
}

func (g GitLab) request(method, url string, body []byte) request {
	token := g.Getenv("GITLAB_TOKEN")
	header := http.Header{gitLabTokenHeader: {token}, "Content-Type": {"application/json"}}
	return request{method: method, url: url, body: body, secret: token, header: header}
}

func (g GitLab) apiURL() string { return strings.TrimSuffix(g.Getenv("CI_API_V4_URL"), "/") }
