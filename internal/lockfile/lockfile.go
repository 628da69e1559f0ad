// Package lockfile supports file locks that leave no file behind: the holder removes the file when it releases the lock.
package lockfile

import (
	"os"

	"github.com/gofrs/flock"
)

// StillAtPath reports whether the locked file is still the one at the lock's path. It is not if the last holder
// removed the file after we opened it and before we locked it. Such a lock excludes nobody.
func StillAtPath(lock *flock.Flock) (bool, error) {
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
