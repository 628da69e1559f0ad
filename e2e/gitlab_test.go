//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

type gitLabNote struct {
	ID     int    `json:"id"`
	Body   string `json:"body"`
	author string
}

// fakeGitLab is the notes of merge request 7 in project 42, as GitLab's Notes API documents them.
type fakeGitLab struct {
	*httptest.Server
	mu    sync.Mutex
	notes []gitLabNote // the oldest first
	// quickActions are the lines of notes that GitLab would have run.
	quickActions []string
	// merged is the merge requests of any commit, as JSON. throttled is how many requests are still to get 429.
	merged    string
	throttled int
}

func newFakeGitLab(t *testing.T) *fakeGitLab {
	g, mux := &fakeGitLab{merged: "[]"}, http.NewServeMux()
	const notes = "/api/v4/projects/42/merge_requests/7/notes"
	mux.HandleFunc("GET "+notes, g.list)
	mux.HandleFunc("POST "+notes, g.save)
	mux.HandleFunc("PUT "+notes+"/{id}", g.save)
	mux.HandleFunc("GET /api/v4/projects/42/repository/commits/{sha}/merge_requests", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, g.merged)
	})
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		switch token := r.Header.Get("PRIVATE-TOKEN"); {
		case !strings.HasPrefix(token, "glpat-"):
			http.Error(w, `{"message": "401 Unauthorized"}`, http.StatusUnauthorized)
		case token == "glpat-read_api" && r.Method != http.MethodGet:
			http.Error(w, `{"error": "insufficient_scope", "scope": "api"}`, http.StatusForbidden)
		case g.throttled > 0:
			g.throttled--
			w.Header().Set("Retry-After", "0")
			http.Error(w, "Retry later", http.StatusTooManyRequests)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *fakeGitLab) list(w http.ResponseWriter, r *http.Request) {
	size, page, notes := 20, 1, slices.Clone(g.notes)
	if n, err := strconv.Atoi(r.FormValue("per_page")); err == nil {
		size = min(n, 100)
	}
	if n, err := strconv.Atoi(r.FormValue("page")); err == nil {
		page = n
	}
	if r.FormValue("sort") != "asc" {
		slices.Reverse(notes)
	}
	if page*size < len(notes) {
		w.Header().Set("X-Next-Page", strconv.Itoa(page+1))
		w.Header().Set("Link", fmt.Sprintf(`<https://gitlab.example%s?page=%d>; rel="next"`, r.URL.Path, page+1))
	}
	_ = json.NewEncoder(w).Encode(append([]gitLabNote{}, notes[min(len(notes), (page-1)*size):min(len(notes), page*size)]...))
}

func (g *fakeGitLab) save(w http.ResponseWriter, r *http.Request) {
	sent, _ := io.ReadAll(r.Body)
	body, author := gjson.GetBytes(sent, "body").Str, r.Header.Get("PRIVATE-TOKEN")
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, "/") {
			g.quickActions = append(g.quickActions, line)
		}
	}
	switch id, _ := strconv.Atoi(r.PathValue("id")); {
	case utf8.RuneCountInString(body) > 1_000_000:
		http.Error(w, `{"message": "400 Bad request - Note is too long (maximum is 1000000 characters)"}`, http.StatusBadRequest)
	case id == 0:
		g.notes = append(g.notes, gitLabNote{len(g.notes) + 1, body, author})
		w.WriteHeader(http.StatusCreated)
	case g.notes[id-1].author != author:
		http.Error(w, `{"message": "403 Forbidden"}`, http.StatusForbidden)
	default:
		g.notes[id-1].Body = body
	}
}

func (g *fakeGitLab) env() []string {
	return []string{"CI_API_V4_URL=" + g.URL + "/api/v4", "CI_PROJECT_ID=42", "GITLAB_TOKEN=glpat-first", "CI_JOB_TOKEN=glcbt-job"}
}

var inMergeRequest = []string{"CI_MERGE_REQUEST_PROJECT_ID=42", "CI_MERGE_REQUEST_IID=7", "CI_PIPELINE_SOURCE=merge_request_event"}

func TestOneGitLabNoteIsKeptUpToDate(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 100, exactRule+"name: /merge\n")
	p.recordBaseline()
	gitlab := newFakeGitLab(t)
	run := func(code int, env ...string) output {
		cmd := p.command("run", "--config", "suite.yaml", "--baseline", "baseline.json", "--notify", "gitlab")
		cmd.Env = slices.Concat(cmd.Env, gitlab.env(), inMergeRequest, env)
		return p.finish(code, cmd)
	}
	fake.Handle(fakellm.Say("no\n/close\n" + strings.Repeat("very long ", 2000))) // Together they are over the limit.
	run(1).omits("not sent")
	output{t: t, stdout: gitlab.notes[0].Body}.says("FAIL", "/close")

	for i := range 250 {
		gitlab.notes = append(gitlab.notes, gitLabNote{i + 2, "> " + gitlab.notes[0].Body[:40], "a person"})
	}
	fake.Handle(wrongBelow(0))
	gitlab.throttled = 2
	run(0).omits("not sent")
	output{t: t, stdout: gitlab.notes[0].Body}.says("PASS").omits("FAIL")
	testkit.Equal(t, "the notes", len(gitlab.notes), 251)
	run(0, "GITLAB_TOKEN=glpat-second")
	run(0, "GITLAB_TOKEN=glpat-second")
	testkit.Equal(t, "the notes, after a change of token", len(gitlab.notes), 252)

	for setting, says := range map[string]string{
		"GITLAB_TOKEN=": "CI_JOB_TOKEN cannot post notes", "GITLAB_TOKEN=glcbt-job": "is not an access token",
		"GITLAB_TOKEN=glpat-read_api": "needs the api scope", "CI_MERGE_REQUEST_PROJECT_ID=43": "the role Reporter",
		"CI_MERGE_REQUEST_IID=": "no GitLab note: this is not a merge request", "CI_API_V4_URL=": "this is not GitLab CI",
	} {
		run(0, setting).says(says).omits("glpat-", "glcbt-")
	}
	testkit.Equal(t, "quick actions", gitlab.quickActions, nil)
}

// gitLabJob runs a job of a pipeline in a fresh clone, and requires its exit code.
func (r *repository) gitLabJob(code int, file, name string, env ...string) *project {
	r.t.Helper()
	var jobs map[string]struct {
		Extends      string
		Variables    map[string]string
		BeforeScript []string `yaml:"before_script"`
		Script       []string
	}
	testkit.Check(yaml.Unmarshal([]byte(r.read(file)), &jobs))
	runner, origin, base := &project{t: r.t, dir: r.t.TempDir()}, r.git("remote", "get-url", "origin"), jobs[jobs[name].Extends]
	r.git("--git-dir", origin, "config", "receive.advertisePushOptions", "true")
	r.git("clone", "--quiet", "--depth=1", "--branch", r.branch, "file://"+origin, runner.dir)
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", strings.Join(slices.Concat(base.BeforeScript, jobs[name].Script), "\n"))
	cmd.Dir, cmd.Env = runner.dir, slices.Concat(r.env, env, []string{
		"CI_PROJECT_DIR=" + runner.dir, "CI_COMMIT_SHA=" + r.git("rev-parse", "HEAD"), "CI_SERVER_HOST=gitlab.example",
		"TMPDIR=" + r.t.TempDir(),
		"CI_PROJECT_URL=https://gitlab.example/shop", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://gitlab.example/shop.git",
	})
	for key, value := range base.Variables {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	runner.finish(code, cmd)
	return runner
}

func TestTheGitLabPipelineFromTheFirstMergeRequest(t *testing.T) {
	t.Parallel()
	fake, gitlab := fakellm.New(t, wrongBelow(0)), newFakeGitLab(t)
	r := newRepository(t, "main", slices.Concat(fake.Env(), gitlab.env())...)
	r.write("app/evals/configs/qa.yaml", quizSuite+exactRule)
	r.write("app/evals/configs/cases.jsonl", quizCases(20))
	r.assay(0, "init", "app", "--ci", "gitlab").says("wrote .gitlab-ci.yml", "GITLAB_TOKEN").omits(".github")
	r.assay(0, "init", "app", "--ci", "gitlab").says("kept  .gitlab-ci.yml")
	r.merge("Add assay", "")
	gate := func(code int, env ...string) *project {
		return r.gitLabJob(code, ".gitlab-ci.yml", "assay-app-gate", slices.Concat(inMergeRequest, env)...)
	}
	record := func(code int) {
		r.gitLabJob(code, ".gitlab-ci.yml", "assay-app-baseline", "ASSAY_PUSH_TOKEN=glpat-push")
	}
	baselineScore := func() float64 { return gjson.Get(r.stored("app/qa.json"), "metrics.exact_match").Num }
	gate(0)
	record(0)

	fake.Handle(wrongBelow(10))
	output{t: t, stdout: gate(1, "CI_MERGE_REQUEST_LABELS=not-assay-accept").read("app/results/junit.xml")}.says("<failure")
	record(1)
	testkit.Equal(t, "the baseline after a regression", baselineScore(), 1)
	if gate(0, "CI_MERGE_REQUEST_LABELS=ai,assay-accept", "CI_MERGE_REQUEST_TITLE=Cheaper $(touch pwned)").exists("app/pwned") {
		t.Error("a title ran as code")
	}
	if len(gitlab.notes) != 1 || !strings.Contains(gitlab.notes[0].Body, "Cheaper") {
		t.Errorf("the notes are %+v", gitlab.notes)
	}
	gitlab.merged = `[{"state": "merged", "title": "Cheaper", "labels": ["assay-accept"]}]`
	record(0)
	testkit.Equal(t, "the baseline after an accepted drop", baselineScore(), 0.5)
}

func TestGitLabsSchemaAcceptsThePipelines(t *testing.T) {
	t.Parallel()
	check := testkit.Env(t, "ASSAY_TEST_CHECK_JSONSCHEMA", ".ci/setup.d/gitlab.sh installs check-jsonschema")
	r := newRepository(t, "main")
	r.assay(0, "init", "--ci", "gitlab")
	r.assay(0, "init", "apps/c++ bot", "--ci", "gitlab").says(`include: [{local: ".gitlab/assay-apps-c-bot.yml"}]`)
	r.assay(2, "init", "--ci", "jenkins").says("use github or gitlab")
	output{t: t, stdout: r.read(".gitlab-ci.yml")}.says("pip install assay-eval==1.2.3")
	r.write("wrong.yml", strings.Replace(r.read(".gitlab-ci.yml"), "interruptible", "interruptable", 1))
	for file, code := range map[string]int{".gitlab-ci.yml": 0, ".gitlab/assay-apps-c-bot.yml": 0, "wrong.yml": 1} {
		r.finish(code, exec.Command(check, "--builtin-schema", "vendor.gitlab-ci", r.path(file)))
	}
}
