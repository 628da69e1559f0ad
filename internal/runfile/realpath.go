package runfile

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// RealPath returns the absolute path with every link followed, even one to a file that does not exist yet.
func RealPath(path string) string {
	const maxLinks = 40
	if absolute, err := filepath.Abs(path); err == nil && runtime.GOOS == "windows" {
		path = absolute // On Windows, \dir and C:dir are neither absolute nor relative to the working folder.
	}
	if path = followLinks(path, maxLinks); filepath.IsAbs(path) {
		return path
	}
	working, _ := os.Getwd() // If that fails, all paths stay relative to it.
	return filepath.Join(followLinks(working, maxLinks), path)
}

// followLinks does not clean the path first, since link/.. is the parent of the link's target.
func followLinks(path string, linksLeft int) string {
	if existing, err := filepath.EvalSymlinks(path); err == nil {
		return existing
	}
	dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
	if name == "" {
		return path
	}
	dir = followLinks(dir, linksLeft)
	path = filepath.Join(dir, name)
	target, err := os.Readlink(path)
	if err != nil || linksLeft == 0 {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return followLinks(target, linksLeft-1)
}
