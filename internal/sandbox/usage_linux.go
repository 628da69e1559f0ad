package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// exceededLimit totals a running sandbox's usage through its own /proc, and returns the limit that it exceeds, if any. The
// kernel's limits for an ordinary user apply to each process alone, and do not report when they are hit.
func exceededLimit(first *os.Process, limits Limits) Limit {
	if first == nil {
		return ""
	}
	root := "/proc/" + strconv.Itoa(first.Pid) + "/root"
	statuses, _ := filepath.Glob(root + "/proc/[1-9]*/status")
	var kibibytes, threads int64
	for _, path := range statuses {
		status, _ := os.ReadFile(path) // A process that has just ended uses nothing.
		for line := range strings.Lines(string(status)) {
			switch name, value, _ := strings.Cut(line, ":"); name {
			case "RssAnon", "RssShmem", "VmSwap":
				kibibytes += parseStatusValue(value)
			case "Threads":
				threads += parseStatusValue(value)
			}
		}
	}
	switch {
	case threads > int64(limits.Processes):
		return Processes
	case kibibytes<<10 > limits.MemoryBytes:
		return Memory
	}
	for _, folder := range writableFolders {
		var fs syscall.Statfs_t
		//nolint:gosec // Block counts fit.
		if syscall.Statfs(root+folder, &fs) == nil && int64(fs.Blocks-fs.Bfree)*fs.Bsize >= limits.ScratchBytes {
			return Scratch
		}
	}
	return ""
}

func parseStatusValue(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(text, "kB\n")), 10, 64)
	return n
}
