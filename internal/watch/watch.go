// Package watch runs a function again each time that a file is saved. It watches folders and never the files themselves,
// because many editors save by putting a new file in the old one's place.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// quietPeriod lets the several events of one save, or a "save all", start one run.
	quietPeriod = 50 * time.Millisecond
	// outputDelay is how long after a run its output may still be on its way to a file, as through tee.
	outputDelay = 100 * time.Millisecond
	// maxRestarts is how often in a row source files may restart a run, before they are taken for its own output.
	maxRestarts = 5
)

// Loop runs some jobs, and runs each again when one of its files changes.
type Loop struct {
	// Jobs are the jobs' names.
	Jobs []string
	// Files says what a job depends on. It is asked before each run.
	Files func(job string) Set
	// Run runs the jobs that the file changed affects, or at first all of them with no file. If another
	// file changes meanwhile, its context is cancelled with the cause Superseded.
	Run        func(ctx context.Context, jobs []string, changed string)
	Superseded error
	Warn       func(text string)

	events *fsnotify.Watcher
	sets   map[string]*index
	// began and ended are the times of the latest run. ended is zero while it lasts.
	began, ended time.Time
	restarts     int
}

// Start runs the loop until ctx ends.
func (l *Loop) Start(ctx context.Context) (err error) {
	if l.events, err = fsnotify.NewWatcher(); err != nil {
		return fmt.Errorf("cannot watch files: %w", err)
	}
	defer l.events.Close()
	l.sets = map[string]*index{}
	for jobs, changed := l.Jobs, ""; ctx.Err() == nil; {
		for _, job := range jobs {
			l.sets[job] = newIndex(l.Files(job), l.sets[job])
			l.add(l.sets[job].folders())
		}
		jobs, changed = l.runUntilChange(ctx, jobs, changed)
	}
	return ctx.Err()
}

// add watches folders, or the nearest parent of one that does not exist yet.
func (l *Loop) add(folders []string) {
	var failures []string
	for _, dir := range folders {
		err := l.events.Add(dir)
		for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
			err = l.events.Add(dir)
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			failures = append(failures, fmt.Sprintf("%s (%s)", dir, err))
		}
	}
	if len(failures) > 0 { // The path may be half typed, so the loop goes on.
		l.Warn(fmt.Sprintf("changes will be missed in %d of the folders, such as %s", len(failures), failures[0]))
	}
}

// runUntilChange runs jobs, and returns those to run next: the ones that a change affects, and all of these if it cut them short.
func (l *Loop) runUntilChange(ctx context.Context, jobs []string, cause string) (next []string, changed string) {
	runCtx, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	defer func() {
		cancel(l.Superseded)
		<-done
	}()
	l.began, l.ended = time.Now(), time.Time{}
	go func() {
		defer close(done)
		l.Run(runCtx, jobs, cause)
	}()
	var quiet <-chan time.Time
	for running, affected := done, map[string]bool{}; ; {
		select {
		case <-ctx.Done():
			return nil, ""
		case <-running:
			running, l.ended = nil, time.Now()
		case err := <-l.events.Errors:
			l.Warn("a change may have been missed: " + err.Error())
		case event := <-l.events.Events:
			for _, job := range l.Jobs {
				if l.affects(l.sets[job], event) {
					if quiet == nil {
						l.countRestart(l.sets[job], event.Name)
					}
					affected[job], changed, quiet = true, event.Name, time.After(quietPeriod)
				}
			}
		case <-quiet:
			return slices.DeleteFunc(slices.Clone(l.Jobs), func(job string) bool {
				return !affected[job] && (running == nil || !slices.Contains(jobs, job))
			}), changed
		}
	}
}

// affects reports whether an event is a change to one of a job's files, made by something other than the job.
func (l *Loop) affects(set *index, event fsnotify.Event) bool {
	info, err := os.Stat(event.Name)
	exists := err == nil
	if event.Op == fsnotify.Chmod && (!exists || info.ModTime().Before(l.began)) { // touch is a save, but a backup's visit is none.
		return false
	}
	if exists && info.IsDir() && event.Has(fsnotify.Create) && set.adopt(event.Name) {
		_ = l.events.Add(event.Name) // The next run tries again, and reports the error.
	}
	switch kind := set.kind(event.Name); {
	case kind == input, kind == source && l.restarts < maxRestarts:
		return true
	case kind == source, kind == text:
		return exists && !l.ended.IsZero() && info.ModTime().After(l.ended.Add(outputDelay))
	}
	return false
}

// countRestart keeps a job that writes source files from starting itself again for ever.
func (l *Loop) countRestart(set *index, path string) {
	if set.kind(path) != source || !l.ended.IsZero() && time.Since(l.ended) > outputDelay {
		l.restarts = 0
	} else if l.restarts++; l.restarts == maxRestarts {
		l.Warn(fmt.Sprintf("%s keeps changing during the run, which may be writing it; the next run will ignore changes to code", path))
	}
}
