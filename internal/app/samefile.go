package app

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// sameFile reports whether two paths name one file, or would once it exists.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	if a, b = realPath(a), realPath(b); runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return strings.EqualFold(a, b)
	}
	return a == b
}

// realPath returns the absolute path with every link followed, even one to a file that does not exist yet.
func realPath(path string) string {
	const mostLinks = 40
	if path = followLinks(path, mostLinks); filepath.IsAbs(path) {
		return path
	}
	working, _ := os.Getwd() // If that fails, all paths stay relative to it.
	return filepath.Join(followLinks(working, mostLinks), path)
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
