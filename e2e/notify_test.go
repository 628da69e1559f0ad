package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit/fakellm"
)

// fakeGitHub is the comments of pull request 7 in acme/shop, and the pull requests of its commits.
type fakeGitHub struct {
	*httptest.Server
	mu       sync.Mutex
	comments []string // a comment's id is its index plus one
	readOnly bool
	pulls    map[string]string // JSON, by commit or number
}

const gitHubToken = "ghs_fake0token"

func newFakeGitHub(t *testing.T, others int) *fakeGitHub {
	g := &fakeGitHub{pulls: map[string]string{}}
	for i := range others {
		g.comments = append(g.comments, fmt.Sprint("a person's comment ", i))
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /repos/acme/shop/issues/7/comments", g.list)
	mux.HandleFunc("POST /repos/acme/shop/issues/7/comments", g.save)
	mux.HandleFunc("PATCH /repos/acme/shop/issues/comments/{id}", g.save)
	mux.HandleFunc("GET /repos/acme/shop/commits/{sha}/pulls", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "[%s]", g.pulls[r.PathValue("sha")])
	})
	mux.HandleFunc("GET /repos/acme/shop/pulls/{number}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, g.pulls[r.PathValue("number")])
	})
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if r.Header.Get("Authorization") != "Bearer "+gitHubToken {
			http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *fakeGitHub) list(w http.ResponseWriter, r *http.Request) {
	size, page := 30, 1
	if n, err := strconv.Atoi(r.FormValue("per_page")); err == nil {
		size = min(n, 100)
	}
	if n, err := strconv.Atoi(r.FormValue("page")); err == nil {
		page = n
	}
	shown := []map[string]any{}
	for i := (page - 1) * size; i < min(page*size, len(g.comments)); i++ {
		shown = append(shown, map[string]any{"id": i + 1, "body": g.comments[i]})
	}
	if page*size < len(g.comments) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?per_page=%d&page=%d>; rel="next"`, g.URL, r.URL.Path, size, page+1))
	}
	_ = json.NewEncoder(w).Encode(shown)
}

func (g *fakeGitHub) save(w http.ResponseWriter, r *http.Request) {
	sent, _ := io.ReadAll(r.Body)
	body := gjson.GetBytes(sent, "body").String()
	id, _ := strconv.Atoi(r.PathValue("id"))
	switch {
	case g.readOnly:
		http.Error(w, `{"message": "Resource not accessible by integration"}`, http.StatusForbidden)
	case utf8.RuneCountInString(body) > 65536:
		http.Error(w, `{"message": "Body is too long (maximum is 65536 characters)"}`, http.StatusUnprocessableEntity)
	case id > 0:
		g.comments[id-1] = body
	default:
		g.comments = append(g.comments, body)
		w.WriteHeader(http.StatusCreated)
	}
}

func (g *fakeGitHub) env() []string {
	return []string{"GITHUB_ACTIONS=true", "GITHUB_API_URL=" + g.URL, "GITHUB_REPOSITORY=acme/shop", "GITHUB_TOKEN=" + gitHubToken}
}

// inPullRequest makes the project's commands run as steps of pull request 7.
func (p *project) inPullRequest(g *fakeGitHub) {
	p.write("event.json", `{"pull_request": {"number": 7}}`)
	p.env = append(append(p.env, g.env()...),
		"GITHUB_EVENT_PATH="+p.path("event.json"), "GITHUB_OUTPUT="+p.path("outputs"), "GITHUB_STEP_SUMMARY="+p.path("summary.md"))
}

func TestOneCommentIsKeptUpToDate(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 900, exactRule)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "baseline.json")
	github := newFakeGitHub(t, 150)
	p.inPullRequest(github)

	fake.Handle(fakellm.Say(strings.Repeat("<&> 오답 ", 200)))
	p.assay(1, append(gatedRun, "--notify", "github")...).omits("not sent")
	if len(github.comments) != 151 || !strings.Contains(github.comments[150], "FAIL") ||
		!strings.Contains(github.comments[150], "left out") {
		t.Fatalf("%d comments, the last being:\n%s", len(github.comments), github.comments[len(github.comments)-1])
	}
	if outputs := p.read("outputs"); outputs != "passed=false\nverdict=fail\n" {
		t.Errorf("the step's outputs are %q", outputs)
	}
	if summary := p.read("summary.md"); !strings.Contains(summary, "FAIL") {
		t.Errorf("the job summary is:\n%s", summary)
	}

	github.comments = append(github.comments, "> "+github.comments[150]+"\nA reply that quotes it.")
	fake.Handle(wrongBelow(0))
	p.assay(0, append(gatedRun, "--notify", "github")...)
	if len(github.comments) != 152 || !strings.Contains(github.comments[150], "PASS") ||
		!strings.Contains(github.comments[151], "A reply") {
		t.Errorf("%d comments, and ours is:\n%s", len(github.comments), github.comments[150])
	}

	p.write("suite.yaml", quizSuite+exactRule+"name: another\n")
	p.assay(0, "run", "--config", "suite.yaml", "--limit", "1", "--notify", "github")
	if len(github.comments) != 153 {
		t.Errorf("%d comments, want one more for another suite", len(github.comments))
	}
}

func TestAFailedNotificationWarnsAndKeepsTheVerdict(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 10, exactRule)
	p.recordBaseline()
	github := newFakeGitHub(t, 0)
	github.readOnly = true
	p.inPullRequest(github)
	slack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no_service at "+r.URL.Path, http.StatusNotFound)
	}))
	defer slack.Close()
	p.env = append(p.env, "SLACK_WEBHOOK_URL="+slack.URL+"/services/T0/B0/hush")

	notifying := append(gatedRun, "--notify", "github,slack")
	p.assay(0, notifying...).says("the token is read-only", "::warning", "the Slack message was not sent", "no_service").
		omits(gitHubToken, "hush")
	fake.Handle(wrongBelow(10))
	slack.Close()
	p.assay(1, notifying...).says("the Slack message was not sent").omits("hush")
}

func TestSlackGetsPlainTextAndIsRetried(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 10, exactRule)
	p.recordBaseline()
	var posts []string
	slack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if posts = append(posts, string(body)); len(posts) == 1 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer slack.Close()
	p.env = append(p.env, "SLACK_WEBHOOK_URL="+slack.URL)
	fake.Handle(fakellm.Say("<!channel> " + strings.Repeat("&", 5000)))
	p.assay(1, append(gatedRun, "--notify", "slack")...).omits("not sent")
	slack.Close()
	if len(posts) != 2 {
		t.Fatalf("%d posts, want 2", len(posts))
	}
	message := gjson.Parse(posts[1])
	text := message.Get("text").String()
	if !strings.HasPrefix(text, "FAIL") || !strings.Contains(text, "&lt;!channel&gt;") || strings.Contains(text, "<") {
		t.Errorf("the text is:\n%s", text)
	}
	blocks := message.Get("blocks.#.text").Array()
	if len(blocks) == 0 {
		t.Errorf("the message has no block of text: %s", message)
	}
	for _, block := range blocks {
		if block.Get("type").String() != "plain_text" || utf8.RuneCountInString(block.Get("text").String()) > 3000 {
			t.Errorf("Slack would format or refuse %s", block)
		}
	}
}
