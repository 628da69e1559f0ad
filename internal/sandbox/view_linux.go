package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// writable lists the folders in memory that a job can write to.
var writable = []string{scratch, "/dev/shm"}

// workFolder is a job's working folder. It is not scratch itself, since mounts keep
// their paths, and one from this machine's /tmp would appear among the job's files.
const workFolder = scratch + "/assay-job"

// system lists what programs need in order to run. It is not all of /usr, since
// projects are often kept in /usr/src or /usr/local/src.
var system = []string{
	"/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/usr/local/bin", "/usr/local/lib",
	"/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
}

// view is the part of this machine's files that a job may read.
type view struct {
	binds, links []pair
	staged       bool
}

// pair puts something at a path in the sandbox.
type pair struct{ from, at string }

// newView shows each path where it really is, with a link where it was named:
// interpreters find their libraries from their real place.
func newView(mounts []string) *view {
	v := &view{}
	for _, path := range slices.Concat(system, mounts) {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		if !v.shows(target) {
			v.binds = append(v.binds, pair{target, target})
		}
		if path = filepath.Clean(path); !v.shows(path) {
			v.links = append(v.links, pair{target, path})
		}
	}
	return v
}

func (v *view) shows(path string) bool {
	return slices.ContainsFunc(slices.Concat(v.binds, v.links), func(p pair) bool {
		return strings.HasPrefix(path+"/", p.at+"/")
	})
}

func (v *view) arguments() []string {
	var args []string
	for _, link := range v.links {
		args = append(args, "--symlink", link.from, link.at)
	}
	for _, bind := range v.binds {
		args = append(args, "--ro-bind", bind.from, bind.at)
	}
	return args
}

// staging is a folder that every system has and that bwrap does not read.
const staging = "/sys"

// stage lets the user nobody reach the program and the binds that lie in a closed
// folder, such as /root/.pyenv, and returns the program's new path. It mounts them
// in a namespace of the calling thread's own, which must be locked and never reused.
func (v *view) stage(program string) (string, error) {
	sources := []*string{&program}
	for i := range v.binds {
		sources = append(sources, &v.binds[i].from)
	}
	sources = slices.DeleteFunc(sources, func(path *string) bool { return reachable(*path) })
	if len(sources) == 0 {
		return program, nil
	}
	v.staged = true
	if err := privateStaging(); err != nil {
		return "", fmt.Errorf("%s is in a folder that only root can enter, and it cannot be mounted elsewhere: %w", *sources[0], err)
	}
	for i, source := range sources {
		at := filepath.Join(staging, strconv.Itoa(i))
		if err := bind(*source, at); err != nil {
			return "", fmt.Errorf("mounting %s: %w", *source, err)
		}
		*source = at
	}
	return program, nil
}

// privateStaging stops at the first failure, so that it never mounts for anyone else.
func privateStaging() error {
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		return err
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	return syscall.Mount("tmpfs", staging, "tmpfs", 0, "mode=755")
}

func bind(source, at string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(at, 0o700)
	} else {
		err = os.WriteFile(at, nil, 0o600)
	}
	return errors.Join(err, syscall.Mount(source, at, "", syscall.MS_BIND|syscall.MS_REC, ""))
}

// reachable reports whether anyone may enter every folder above path.
func reachable(path string) bool {
	for path != "/" {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}
