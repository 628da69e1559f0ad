package git

import "context"

// Tracks reports whether a file in dir is in the repository's index, where .gitignore has no effect on it.
func Tracks(ctx context.Context, dir, name string) bool {
	listed, _ := runGit(ctx, dir, "ls-files", "--", name)
	return listed == name
}
