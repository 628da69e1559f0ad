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

// writableFolders lists the folders in memory that a job can write to.
var writableFolders = []string{scratchFolder, "/dev/shm"}

// workFolder is a job's working folder. It is not scratchFolder itself, since mounts keep
// their paths, and one from this machine's /tmp would appear among the job's files.
const workFolder = scratchFolder + "/assay-job"

// systemPaths lists what programs need in order to run. It is not all of /usr, since
// projects are often kept in /usr/src or /usr/local/src.
var systemPaths = []string{
	"/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/usr/local/bin", "/usr/local/lib",
	"/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
}

// mountPlan is the part of this machine's files that a job may read.
type mountPlan struct {
	binds, links []mount
	staged       bool
}

// mount is a bind or a link: from is its source, and at is its path in the sandbox.
type mount struct{ from, at string }

// newMountPlan binds each path at its resolved location, with a link from the path as given,
// since interpreters find their libraries from their resolved location.
func newMountPlan(mounts []string) *mountPlan {
	m := &mountPlan{}
	for _, path := range slices.Concat(systemPaths, mounts) {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		if !m.covers(target) {
			m.binds = append(m.binds, mount{target, target})
		}
		if path = filepath.Clean(path); !m.covers(path) {
			m.links = append(m.links, mount{target, path})
		}
	}
	return m
}

func (m *mountPlan) covers(path string) bool {
	return slices.ContainsFunc(slices.Concat(m.binds, m.links), func(p mount) bool {
		return strings.HasPrefix(path+"/", p.at+"/")
	})
}

func (m *mountPlan) arguments() []string {
	var args []string
	for _, link := range m.links {
		args = append(args, "--symlink", link.from, link.at)
	}
	for _, bind := range m.binds {
		args = append(args, "--ro-bind", bind.from, bind.at)
	}
	return args
}

// stagingFolder is a folder that every system has and that bwrap does not read.
const stagingFolder = "/sys"

// stage lets the user nobody reach the program and the binds that lie under a private folder, such as /root/.pyenv, and returns the
// program's new path. It mounts them in a new namespace for the calling thread, which must be locked and never reused.
func (m *mountPlan) stage(program string) (string, error) {
	sources := []*string{&program}
	for i := range m.binds {
		sources = append(sources, &m.binds[i].from)
	}
	sources = slices.DeleteFunc(sources, func(path *string) bool { return isWorldReachable(*path) })
	if len(sources) == 0 {
		return program, nil
	}
	m.staged = true
	if err := mountPrivateStaging(); err != nil {
		return "", fmt.Errorf("%s is in a folder that only root can enter, and it cannot be mounted elsewhere: %w", *sources[0], err)
	}
	for i, source := range sources {
		at := filepath.Join(stagingFolder, strconv.Itoa(i))
		if err := bindMount(*source, at); err != nil {
			return "", fmt.Errorf("mounting %s: %w", *source, err)
		}
		*source = at
	}
	return program, nil
}

// mountPrivateStaging stops at the first failure, so that it never mounts in the host's namespace.
func mountPrivateStaging() error {
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		return err
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	return syscall.Mount("tmpfs", stagingFolder, "tmpfs", 0, "mode=755")
}

func bindMount(source, at string) error {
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

// isWorldReachable reports whether anyone may enter every folder above path.
func isWorldReachable(path string) bool {
	for path != "/" {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}
