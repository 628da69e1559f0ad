// Package git asks the git program about the repository around a folder. Its
// answers are hints: with no git, no repository or a slow one, they are empty.
// It never writes to the repository or reaches a remote.
package git

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// timeout keeps a huge working tree from holding up a command.
const timeout = 3 * time.Second

func runGit(ctx context.Context, dir string, args ...string) (string, bool) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = append(cmd.Environ(), "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.Output()
	if err != nil {
		return "", false
	}
	return strings.TrimSuffix(string(out), "\n"), true
}

// Root returns the top folder of the working tree that holds dir.
func Root(ctx context.Context, dir string) string {
	root, _ := runGit(ctx, dir, "rev-parse", "--show-toplevel")
	return filepath.FromSlash(root)
}

// Head returns the commit that is checked out.
func Head(ctx context.Context, dir string) string {
	commit, _ := runGit(ctx, dir, "rev-parse", "--verify", "--quiet", "HEAD")
	return commit
}

// Changed lists the files that differ from a commit, and then those that are untracked and not ignored. Paths are relative to root.
func Changed(ctx context.Context, root, commit string) (files []string, known bool) {
	// The commit comes from a user's file, and must not be read as an option.
	if root == "" || !regexp.MustCompile(`^[0-9a-f]{40,64}$`).MatchString(commit) {
		return nil, false
	}
	tracked, known := runGit(ctx, root, "diff", "--name-only", "--no-renames", "-z", commit, "--")
	if !known {
		return nil, false
	}
	untracked, known := runGit(ctx, root, "ls-files", "--others", "--exclude-standard", "-z")
	return strings.FieldsFunc(tracked+untracked, func(r rune) bool { return r == 0 }), known
}

// DefaultBranch returns the branch that a remote names as its default. Failing that, it
// is a branch with one of the usual names, the one that the current branch grew from, or the current one.
func DefaultBranch(ctx context.Context, dir string) string {
	remotes, _ := runGit(ctx, dir, "remote")
	for _, remote := range append([]string{"origin"}, strings.Fields(remotes)...) {
		if ref, ok := runGit(ctx, dir, "symbolic-ref", "--quiet", "refs/remotes/"+remote+"/HEAD"); ok {
			return strings.TrimPrefix(ref, "refs/remotes/"+remote+"/")
		}
	}
	configured, _ := runGit(ctx, dir, "config", "init.defaultBranch")
	remote, _ := runGit(ctx, dir, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")
	local, _ := runGit(ctx, dir, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	for _, branches := range []string{remote, local} {
		for _, name := range []string{configured, "main", "master", "trunk", "develop"} {
			if slices.Contains(strings.Fields(branches), name) {
				return name
			}
		}
	}
	// On a feature branch, the branch that it was started from is among those that it contains.
	current, _ := runGit(ctx, dir, "symbolic-ref", "--quiet", "--short", "HEAD")
	merged, _ := runGit(ctx, dir, "for-each-ref", "--merged=HEAD", "--sort=committerdate", "--format=%(refname:lstrip=2)", "refs/heads")
	for name := range strings.FieldsSeq(merged) {
		if name != current {
			return name
		}
	}
	return current
}
