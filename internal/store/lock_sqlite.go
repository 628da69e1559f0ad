package store

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/assay/assay/internal/lockfile"
)

// lockPath returns the path of an id's lock file. It is in a folder beside the store's real file, with symbolic links resolved.
func (s *Store) lockPath(id string) (string, error) {
	path, err := filepath.EvalSymlinks(s.name)
	return filepath.Join(path+"-locks", url.QueryEscape(id)+".lock"), err
}

func (s *Store) lockSQLite(_ context.Context, id string) (*Lock, error) {
	path, err := s.lockPath(id)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return nil, err
	}
	file := flock.New(path, flock.SetPermissions(0o644))
	locked, err := file.TryLock()
	if err != nil {
		return nil, err
	}
	if locked {
		locked, _ = lockfile.StillAtPath(file)
	}
	if !locked {
		return nil, errors.Join(ErrLocked, file.Close())
	}
	return &Lock{Lost: context.Background(), release: func() error { return lockfile.Release(file) }}, nil
}

func (s *Store) sqliteLocked(id string) (bool, error) {
	path, err := s.lockPath(id)
	if err != nil {
		return false, err
	}
	file := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer file.Close()
	free, err := file.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, err
}
