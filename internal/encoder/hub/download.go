package hub

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// download makes path a link to the file's blob, fetching the blob first if the
// cache lacks it. One process downloads; the others wait for it.
func (r Repository) download(ctx context.Context, remote remoteFile, path string) error {
	blob := r.cachePath("blobs", remote.etag)
	lock := flock.New(filepath.Join(r.client.Cache, ".locks", r.folderName(), remote.etag+".lock"), flock.SetPermissions(0o664))
	for _, file := range []string{path, blob, lock.Path()} {
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
	}
	if locked, _ := lock.TryLock(); !locked {
		fmt.Fprintf(r.client.Progress, "Waiting for another download of %s %s\n", r.id, remote.name)
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	defer lock.Close()
	if exists(path) {
		return nil
	}
	if !exists(blob) {
		if err := r.fetchBlob(ctx, remote, blob); err != nil {
			return err
		}
	}
	_ = os.Remove(path) // It may be a link to a blob that was deleted.
	if target, err := filepath.Rel(filepath.Dir(path), blob); err == nil && os.Symlink(target, path) == nil {
		return nil
	}
	return os.Rename(blob, path) // Windows lets few users make links.
}

// fetchBlob appends to a partial file beside blob, which survives an interruption. It renames that file to blob once it is
// complete and verified.
func (r Repository) fetchBlob(ctx context.Context, remote remoteFile, blob string) error {
	part := blob + ".incomplete"
	file, err := os.OpenFile(part, os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	t := transfer{Repository: r, remote: remote, file: file}
	if t.written, err = file.Seek(0, io.SeekEnd); err == nil {
		err = r.client.retry(ctx, func() (bool, error) {
			before := max(t.written, t.furthest)
			err := t.resume(ctx)
			return t.written > before, err
		})
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if t.written != remote.size || isHex(remote.etag, 2*sha256.Size) && checksum(part) != remote.etag {
		return errors.Join(errors.New("the download is damaged, so it was discarded; run again"), os.Remove(part))
	}
	return os.Rename(part, blob)
}

// transfer is a download under way.
type transfer struct {
	Repository
	remote remoteFile
	file   *os.File
	// furthest is the most bytes that the file has held. A server that does not support ranges restarts the download.
	written, furthest int64
	watchdog          *time.Timer
	reported          time.Time
}

// resume asks for the bytes that the file lacks.
func (t *transfer) resume(ctx context.Context) error {
	if t.written >= t.remote.size {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t.watchdog = time.AfterFunc(t.client.Timeout, func() { cancel(fmt.Errorf("the hub was silent for %v", t.client.Timeout)) })
	defer t.watchdog.Stop()
	response, err := t.client.send(ctx, http.MethodGet, t.remote.url, t.written)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusPartialContent {
		t.written, t.furthest = 0, max(t.written, t.furthest)
	}
	_, err = io.CopyN(t, response.Body, t.remote.size-t.written)
	if _, disk := errors.AsType[*os.PathError](err); err != nil && !disk {
		return UnreachableError{fmt.Errorf("the download was interrupted, and will resume next time: %w", err)}
	}
	return err
}

// Write stores bytes as they arrive.
func (t *transfer) Write(p []byte) (int, error) {
	const megabyte, interval = 1e6, 5 * time.Second
	t.watchdog.Reset(t.client.Timeout)
	n, err := t.file.WriteAt(p, t.written)
	t.written += int64(n)
	if t.remote.size >= megabyte && (time.Since(t.reported) >= interval || t.written == t.remote.size) {
		t.reported = time.Now()
		fmt.Fprintf(t.client.Progress, "Downloading %s %s: %.0f of %.0f MB\n",
			t.id, t.remote.name, float64(t.written)/megabyte, float64(t.remote.size)/megabyte)
	}
	return n, err
}

// checksum returns a file's SHA-256, or "" if it cannot be read.
func checksum(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
