package hub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const commit = "0123456789abcdef0123456789abcdef01234567"

// fakeHub is a hub with one large file, which it keeps on a second server as the real one does.
type fakeHub struct {
	content []byte
	etag    string
	client  Client
	storage string // Its URL.

	mutex  sync.Mutex
	asked  []string           // The paths asked of the hub.
	ranges []string           // The ranges asked of the storage.
	script []http.HandlerFunc // The storage's first answers.
}

func newFakeHub(t *testing.T, script ...http.HandlerFunc) *fakeHub {
	t.Helper()
	f := &fakeHub{content: bytes.Repeat([]byte("0123456789"), 200_000), script: script}
	f.etag = fmt.Sprintf("%x", sha256.Sum256(f.content))
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Method != http.MethodGet {
			t.Errorf("the storage got %s with %v", r.Method, r.Header)
		}
		f.mutex.Lock()
		turn := len(f.ranges)
		f.ranges = append(f.ranges, r.Header.Get("Range"))
		f.mutex.Unlock()
		if turn < len(f.script) {
			f.script[turn](w, r)
			return
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.content))
	}))
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mutex.Lock()
		f.asked = append(f.asked, r.URL.Path)
		f.mutex.Unlock()
		switch rest, renamed := strings.CutPrefix(r.URL.Path, "/tiny/"); {
		case renamed:
			http.Redirect(w, r, "/acme/tiny/"+rest, http.StatusTemporaryRedirect)
		case r.Header.Get("Authorization") != "Bearer secret" || !strings.HasPrefix(r.URL.Path, "/acme/tiny/resolve/"):
			w.WriteHeader(http.StatusUnauthorized)
		case !strings.HasSuffix(r.URL.Path, "/weights"):
			w.Header().Set("X-Error-Code", "EntryNotFound")
			w.WriteHeader(http.StatusNotFound)
		default:
			w.Header().Set("X-Repo-Commit", commit)
			w.Header().Set("X-Linked-Etag", `"`+f.etag+`"`)
			w.Header().Set("X-Linked-Size", strconv.Itoa(len(f.content)))
			http.Redirect(w, r, storage.URL, http.StatusFound)
		}
	}))
	t.Cleanup(func() { hub.Close(); storage.Close() })
	f.storage = storage.URL
	f.client = Client{Endpoint: hub.URL, Cache: t.TempDir(), Token: "secret", Timeout: time.Minute, Progress: io.Discard}
	return f
}

func (f *fakeHub) path(ctx context.Context, name, file string) (string, error) {
	repository, err := f.client.Repository(name)
	if err != nil {
		return "", err
	}
	return repository.Path(ctx, file)
}

func (f *fakeHub) mustFetch(t *testing.T, name string) string {
	t.Helper()
	path, err := f.path(t.Context(), name, "weights")
	if data, _ := os.ReadFile(path); err != nil || !bytes.Equal(data, f.content) {
		t.Errorf("got %d bytes and %v", len(data), err)
	}
	return path
}

// sendStart answers with the file's first thousand bytes, and then does what it is told.
func sendStart(then func(r *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "2000000")
		_, _ = io.WriteString(w, strings.Repeat("0123456789", 100))
		w.(http.Flusher).Flush()
		then(r)
	}
}

func hangUp(*http.Request) {}

func stall(r *http.Request) { <-r.Context().Done() }

func unavailable(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func TestADownloadFillsTheUsualCacheAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	f := newFakeHub(t)
	var progress strings.Builder
	f.client.Progress = &progress
	root := filepath.Join(f.client.Cache, "models--acme--tiny")
	if got := f.mustFetch(t, "acme/tiny"); got != filepath.Join(root, "snapshots", commit, "weights") {
		t.Errorf("the file is at %s", got)
	}
	if ref, _ := os.ReadFile(filepath.Join(root, "refs", "main")); string(ref) != commit {
		t.Errorf("refs/main holds %q", ref)
	}
	if !strings.HasSuffix(progress.String(), "Downloading acme/tiny weights: 2 of 2 MB\n") {
		t.Errorf("the progress is %q", progress.String())
	}
	for range 2 {
		f.mustFetch(t, "acme/tiny")
		f.mustFetch(t, "acme/tiny@"+commit)
		if _, err := f.path(t.Context(), "acme/tiny", "absent.json"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("an absent file gives %v", err)
		}
	}
	at := "/acme/tiny/resolve/" + commit
	if want := []string{"/acme/tiny/resolve/main/weights", at + "/weights", at + "/absent.json"}; !slices.Equal(f.asked, want) {
		t.Errorf("asked for %q, want %q", f.asked, want)
	}
}

func TestARenamedModelIsFollowed(t *testing.T) {
	t.Parallel()
	newFakeHub(t).mustFetch(t, "tiny")
}

func TestADownloadResumesAfterAnInterruption(t *testing.T) {
	t.Parallel()
	f := newFakeHub(t, unavailable, sendStart(hangUp), unavailable)
	f.mustFetch(t, "acme/tiny")
	if want := []string{"", "", "bytes=1000-", "bytes=1000-"}; !slices.Equal(f.ranges, want) {
		t.Errorf("asked for %q, want %q", f.ranges, want)
	}
}

func TestAStalledDownloadIsRetried(t *testing.T) {
	t.Parallel()
	f := newFakeHub(t, sendStart(stall))
	f.client.Timeout = 500 * time.Millisecond
	f.mustFetch(t, "acme/tiny")
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestAnInterruptedDownloadIsKeptForTheNextRun(t *testing.T) {
	t.Parallel()
	f := newFakeHub(t, sendStart(stall))
	ctx, interrupt := context.WithCancel(t.Context())
	f.client.Progress = writerFunc(interrupt)
	if _, err := f.path(ctx, "acme/tiny", "weights"); err == nil {
		t.Fatal("half a file was accepted")
	}
	f.mustFetch(t, "acme/tiny")
	if len(f.ranges) != 2 || f.ranges[1] == "" {
		t.Errorf("asked for %q", f.ranges)
	}
}

func TestAServerWithoutRangesThatKeepsBreakingIsGivenUp(t *testing.T) {
	t.Parallel()
	f := newFakeHub(t, slices.Repeat([]http.HandlerFunc{sendStart(hangUp)}, maxAttempts)...)
	_, err := f.path(t.Context(), "acme/tiny", "weights")
	if _, ok := errors.AsType[UnreachableError](err); !ok {
		t.Errorf("got %v", err)
	}
	f.mustFetch(t, "acme/tiny")
}

func TestADamagedDownloadIsDiscarded(t *testing.T) {
	t.Parallel()
	f := newFakeHub(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2_000_000)) })
	if _, err := f.path(t.Context(), "acme/tiny", "weights"); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
	f.mustFetch(t, "acme/tiny")
}

func TestCallersAtOnceShareOneDownload(t *testing.T) {
	t.Parallel()
	f := newFakeHub(t)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { f.mustFetch(t, "acme/tiny") })
	}
	if group.Wait(); len(f.ranges) != 1 {
		t.Errorf("%d downloads", len(f.ranges))
	}
}

func TestErrors(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		name, file, want string
		change           func(*fakeHub)
	}{
		{"acme/other", "weights", "needs HF_TOKEN", func(*fakeHub) {}},
		{"../tiny", "weights", "not a name", func(*fakeHub) {}},
		{"acme/tiny@../x", "weights", "not a name", func(*fakeHub) {}},
		{"acme/tiny", "../weights", "outside the repository", func(*fakeHub) {}},
		{"acme/tiny", "weights", "HF_HUB_OFFLINE", func(f *fakeHub) { f.client.Offline = true }},
		{"acme/tiny", "weights", "does not answer as a Hugging Face hub", func(f *fakeHub) { f.etag = "../../x" }},
	} {
		f := newFakeHub(t)
		row.change(f)
		_, err := f.path(t.Context(), row.name, row.file)
		if left, _ := os.ReadDir(f.client.Cache); err == nil || !strings.Contains(err.Error(), row.want) || len(left) > 0 {
			t.Errorf("%s %s: got %v and %v, want %q", row.name, row.file, err, left, row.want)
		}
	}
}

func TestTheHubsVariables(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "token"), []byte("saved\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, row := range []struct {
		env  map[string]string
		want Client
	}{
		{map[string]string{"HF_HOME": home},
			Client{Endpoint: "https://huggingface.co", Cache: filepath.Join(home, "hub"), Token: "saved", Timeout: 30 * time.Second}},
		{map[string]string{"XDG_CACHE_HOME": home, "HF_ENDPOINT": "http://127.0.0.1/", "HF_HUB_DOWNLOAD_TIMEOUT": "5"},
			Client{Endpoint: "http://127.0.0.1", Cache: filepath.Join(home, "huggingface", "hub"), Timeout: 5 * time.Second}},
		{map[string]string{"HF_HOME": home, "HF_HUB_CACHE": "cache", "HF_TOKEN": "given", "HF_HUB_OFFLINE": "TRUE"},
			Client{Endpoint: "https://huggingface.co", Cache: "cache", Token: "given", Offline: true, Timeout: 30 * time.Second}},
	} {
		row.want.Backoff = time.Second
		if got := FromEnvironment(func(name string) string { return row.env[name] }, nil); got != row.want {
			t.Errorf("%v: got %+v, want %+v", row.env, got, row.want)
		}
	}
}
