// Package lockfile serves file locks whose holder removes the file, so that none is left behind.
package lockfile

import (
	"os"

	"github.com/gofrs/flock"
)

// InPlace is false if the last holder removed the file between our opening and locking it. Such a lock excludes nobody.
func InPlace(lock *flock.Flock) (bool, error) {
	held, err := lock.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Stat(lock.Path())
	return err == nil && os.SameFile(held, named), nil
}

// Release removes a lock's file and frees the lock.
func Release(lock *flock.Flock) error {
	if os.Remove(lock.Path()) != nil {
		defer os.Remove(lock.Path()) // Windows removes a file only once it is closed.
	}
	return lock.Close()
}
