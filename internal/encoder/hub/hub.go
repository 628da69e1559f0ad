// Package hub fetches a model's files from the Hugging Face hub into the hub's
// usual cache, which it shares with the Python libraries, under the same
// variables and locks.
//
// A file in the cache is used without any request, and a missing one is
// fetched from the commit that the cache already has. So a model never changes
// between runs unless the user, or another program, updates it.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/atomicfile"
)

// Client says where the hub and its cache are.
type Client struct {
	Endpoint string // With no final slash.
	Cache    string
	Token    string
	Offline  bool
	// Timeout is how long the server may stay silent.
	Timeout time.Duration
	// Backoff is the wait before the first retry. It doubles after each attempt that makes no progress.
	Backoff time.Duration
	// Progress takes a line now and then during a large download.
	Progress io.Writer
}

// FromEnvironment returns the client that the HF_* variables describe.
func FromEnvironment(getenv func(string) string, progress io.Writer) Client {
	user, _ := os.UserHomeDir() // With none, the cache is under the working folder.
	path := func(name string) string {
		if rest, ok := strings.CutPrefix(getenv(name), "~"); ok {
			return filepath.Join(user, rest)
		}
		return getenv(name)
	}
	home := cmp.Or(path("HF_HOME"), filepath.Join(cmp.Or(path("XDG_CACHE_HOME"), filepath.Join(user, ".cache")), "huggingface"))
	saved, _ := os.ReadFile(cmp.Or(path("HF_TOKEN_PATH"), filepath.Join(home, "token"))) // Most users have none.
	seconds, _ := strconv.Atoi(getenv("HF_HUB_DOWNLOAD_TIMEOUT"))
	return Client{
		Endpoint: strings.TrimRight(cmp.Or(getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		Cache:    cmp.Or(path("HF_HUB_CACHE"), path("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub")),
		Token:    strings.TrimSpace(cmp.Or(getenv("HF_TOKEN"), string(saved))),
		Offline:  slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(getenv("HF_HUB_OFFLINE"))),
		Timeout:  time.Duration(cmp.Or(max(seconds, 0), 30)) * time.Second,
		Backoff:  time.Second,
		Progress: progress,
	}
}

// Repository is one revision of a model on the hub.
type Repository struct {
	client       Client
	id, revision string
}

// Repository names a model as "owner/name", or "owner/name@revision". It makes no request.
func (c Client) Repository(name string) (Repository, error) {
	const part = `\w[\w.-]*`
	id, revision, _ := strings.Cut(name, "@")
	if valid, _ := regexp.MatchString(`^(`+part+`/)?`+part+`(@`+part+`(/`+part+`)*)?$`, name); !valid {
		return Repository{}, fmt.Errorf("%q is not a name on the Hugging Face hub", name)
	}
	return Repository{client: c, id: id, revision: cmp.Or(revision, "main")}, nil
}

// ErrOffline says that a file is not in the cache and may not be fetched.
var ErrOffline = errors.New("it is not in the cache, and HF_HUB_OFFLINE is set")

// Path returns the place in the cache of one of the repository's files,
// downloading it if need be. The error is fs.ErrNotExist if there is no such file.
func (r Repository) Path(ctx context.Context, file string) (string, error) {
	if !filepath.IsLocal(file) {
		return "", fmt.Errorf("%q is outside the repository", file)
	}
	commit := r.cachedCommit()
	switch {
	case commit != "" && exists(r.cachePath("snapshots", commit, file)):
		return r.cachePath("snapshots", commit, file), nil
	case commit != "" && exists(r.cachePath(".no_exist", commit, file)):
		return "", r.fileError(file, fs.ErrNotExist)
	case r.client.Offline:
		return "", r.fileError(file, ErrOffline)
	}
	path, err := r.fetch(ctx, commit, file)
	if errors.Is(err, errNoFile) {
		if commit != "" {
			_ = write(r.cachePath(".no_exist", commit, file), "") // A read-only cache only costs a request next time.
		}
		err = fs.ErrNotExist
	}
	if err != nil {
		return "", r.fileError(file, err)
	}
	return path, nil
}

func (r Repository) fetch(ctx context.Context, commit, file string) (string, error) {
	remote, err := r.stat(ctx, cmp.Or(commit, r.revision), file)
	if err != nil {
		return "", err
	}
	if commit == "" {
		commit = remote.commit
		if err := write(r.cachePath("refs", r.revision), commit); err != nil {
			return "", err
		}
	}
	path := r.cachePath("snapshots", commit, file)
	return path, r.download(ctx, remote, path)
}

func (r Repository) cachedCommit() string {
	if isHex(r.revision, 40) {
		return r.revision
	}
	text, _ := os.ReadFile(r.cachePath("refs", r.revision))
	if commit := strings.TrimSpace(string(text)); isHex(commit, 40) {
		return commit
	}
	return ""
}

func (r Repository) folderName() string { return "models--" + strings.ReplaceAll(r.id, "/", "--") }

func (r Repository) cachePath(parts ...string) string {
	return filepath.Join(r.client.Cache, r.folderName(), filepath.Join(parts...))
}

func (r Repository) fileError(file string, err error) error {
	return fmt.Errorf("%s of %s: %w", file, r.id, err)
}

func isHex(text string, length int) bool {
	return len(text) == length && strings.Trim(text, "0123456789abcdef") == ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func write(path, text string) error {
	return atomicfile.Write(path, func(w io.Writer) error { _, err := io.WriteString(w, text); return err })
}
