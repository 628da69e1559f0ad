package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
)

// ErrNoPullRequest says that the workflow run is not for a pull request, so there is nowhere to comment.
var ErrNoPullRequest = errors.New("this is not a pull request")

// GitHub is a workflow run of GitHub Actions, as its variables describe it.
type GitHub struct{ Getenv func(string) string }

// Comment keeps one comment for each key up to date on the pull request.
func (g GitHub) Comment(ctx context.Context, key, markdown string) error {
	if err := g.CheckCanComment(); err != nil {
		return err
	}
	body, marker := commentBody(key, markdown)
	issues := fmt.Sprintf("%s/repos/%s/issues", g.apiURL(), g.Getenv("GITHUB_REPOSITORY"))
	comments := fmt.Sprintf("%s/%d/comments", issues, g.pullRequest())
	id, err := findComment(ctx, g.request(http.MethodGet, comments+"?per_page=100", nil), g.apiURL(), marker)
	switch {
	case err != nil:
	case id == 0:
		_, _, err = g.request(http.MethodPost, comments, body).send(ctx)
	default:
		_, _, err = g.request(http.MethodPatch, fmt.Sprintf("%s/comments/%d", issues, id), body).send(ctx)
	}
	if statusOf(err) == http.StatusForbidden {
		return fmt.Errorf("the token is read-only, as it is on a fork's pull request; "+
			"elsewhere, give the job pull-requests: write (%w)", err)
	}
	return err
}

// CheckCanComment returns the reason why Comment would fail, as far as that is known without a request.
func (g GitHub) CheckCanComment() error {
	switch {
	case g.Getenv("GITHUB_REPOSITORY") == "":
		return errors.New("GITHUB_REPOSITORY is not set, so this is not GitHub Actions")
	case g.pullRequest() == 0:
		return ErrNoPullRequest
	case g.token() == "":
		return errors.New("GITHUB_TOKEN is not set; pass it to this step under env")
	}
	return nil
}

func (g GitHub) request(method, url string, body []byte) request {
	return request{method: method, url: url, body: body, secret: g.token(), header: http.Header{
		"Authorization": {"Bearer " + g.token()},
		"Accept":        {"application/vnd.github+json"},
		"Content-Type":  {"application/json"},
	}}
}

func (g GitHub) token() string { return cmp.Or(g.Getenv("GITHUB_TOKEN"), g.Getenv("GH_TOKEN")) }

func (g GitHub) apiURL() string {
	return strings.TrimSuffix(cmp.Or(g.Getenv("GITHUB_API_URL"), "https://api.github.com"), "/")
}

// pullRequest returns the number of the pull request that the run is for, or 0.
func (g GitHub) pullRequest() int {
	var event struct {
		Number      int `json:"number"`
		PullRequest struct {
			Number int `json:"number"`
		} `json:"pull_request"`
	}
	var inRef int
	// Either source may be absent, which leaves its number 0.
	data, _ := os.ReadFile(g.Getenv("GITHUB_EVENT_PATH"))
	_ = json.Unmarshal(data, &event)
	_, _ = fmt.Sscanf(g.Getenv("GITHUB_REF"), "refs/pull/%d/", &inRef)
	return cmp.Or(event.PullRequest.Number, event.Number, inRef)
}

// RunURL returns the address of the workflow run, or "" outside Actions.
func (g GitHub) RunURL() string {
	if g.Getenv("GITHUB_RUN_ID") == "" {
		return ""
	}
	server := cmp.Or(g.Getenv("GITHUB_SERVER_URL"), "https://github.com")
	return fmt.Sprintf("%s/%s/actions/runs/%s", server, g.Getenv("GITHUB_REPOSITORY"), g.Getenv("GITHUB_RUN_ID"))
}

// maxSummaryBytes is the size at which GitHub drops a step's whole summary.
const maxSummaryBytes = 1 << 20

// SetOutputs sets the step's outputs. Outside Actions it does nothing. An empty
// verdict, as of a run that was never gated, is left unset.
func (g GitHub) SetOutputs(passed bool, verdict string) error {
	text := fmt.Sprintf("passed=%t\n", passed)
	if verdict != "" {
		text += fmt.Sprintf("verdict=%s\n", verdict)
	}
	return appendTo(g.Getenv("GITHUB_OUTPUT"), text)
}

// AppendSummary adds Markdown to the job summary. Outside Actions it does nothing.
func (g GitHub) AppendSummary(markdown string) error {
	path := g.Getenv("GITHUB_STEP_SUMMARY")
	if info, err := os.Stat(path); err == nil && info.Size()+int64(len(markdown)) >= maxSummaryBytes {
		return errors.New("this step's summary is full")
	}
	return appendTo(path, markdown+"\n")
}

func appendTo(path, text string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
