package store

import (
	"context"
	"errors"
	"time"
)

// ErrLocked is the error of Lock when a live process holds the lock.
var ErrLocked = errors.New("another process holds the lock")

// lockWait is how long Lock retries. Another process may hold the lock briefly just to check it,
// and the database takes a moment to notice a closed connection.
const lockWait = 300 * time.Millisecond

// Lock marks a run, or any other journal, as the work of one live process.
// The operating system or the database frees it when that process dies.
type Lock struct {
	// Lost is cancelled if the lock broke and could not be taken again. Its cause says why.
	Lost    context.Context
	release func() error
}

// Lock takes the lock of an id, or returns ErrLocked. Release it before the store is closed.
func (s *Store) Lock(ctx context.Context, id string) (lock *Lock, err error) {
	tryLock := s.lockSQLite
	if s.pool != nil {
		tryLock = s.lockPostgres
	}
	for deadline := time.Now().Add(lockWait); ; time.Sleep(lockWait / 10) {
		if lock, err = tryLock(ctx, id); !errors.Is(err, ErrLocked) {
			return lock, wrapError("locking the run", err)
		}
		if time.Now().After(deadline) {
			return nil, err
		}
	}
}

// Locked reports whether a live process, this one included, holds the lock of an id.
func (s *Store) Locked(ctx context.Context, id string) (locked bool, err error) {
	if s.pool != nil {
		locked, err = s.postgresLocked(ctx, id)
	} else {
		locked, err = s.sqliteLocked(id)
	}
	return locked, wrapError("checking whether the run is still running", err)
}

// Release frees the lock. It does nothing to a nil or released one.
func (l *Lock) Release() error {
	if l == nil || l.release == nil {
		return nil
	}
	release := l.release
	l.release = nil
	return release()
}
