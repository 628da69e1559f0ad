package sandbox

import (
	"archive/tar"
	"bytes"
	"cmp"
	"slices"
	"time"
)

// Job is one program to run in a new scratch folder, with empty standard input.
type Job struct {
	// Args is the program and its arguments. No shell reads them.
	Args []string
	// Env holds NAME=value entries. Besides them there are only PATH, HOME, TMPDIR and LANG.
	Env []string
	// Files are put in the scratch folder, by plain name, and may be executed.
	Files map[string][]byte
	// Mounts are absolute paths that the program may read besides the system's
	// own programs and libraries. A path that does not exist is left out.
	Mounts []string
	// OutputFile names a file that the program leaves in the scratch folder. It is
	// returned as Stdout, and what the program prints goes to Stderr.
	OutputFile string
	Limits     Limits
}

// Limits bounds a job. A zero field takes its default.
type Limits struct {
	// Time is wall time from the program's start. The default is 10 seconds.
	Time time.Duration
	// MemoryBytes bounds all the job's processes together. The default is 1 GiB.
	MemoryBytes int64
	// Processes counts threads too. The default is 64.
	Processes int
	// OutputBytes bounds standard output, and standard error. The default is 1 MiB each.
	OutputBytes int
	// ScratchBytes bounds the files that the job writes. The default is 64 MiB.
	ScratchBytes int64
}

// DefaultLimits returns what the zero Limits stands for.
func DefaultLimits() Limits { return Limits{}.withDefaults() }

func (l Limits) withDefaults() Limits {
	return Limits{
		Time:         cmp.Or(l.Time, 10*time.Second),
		MemoryBytes:  cmp.Or(l.MemoryBytes, 1<<30),
		Processes:    cmp.Or(l.Processes, 64),
		OutputBytes:  cmp.Or(l.OutputBytes, 1<<20),
		ScratchBytes: cmp.Or(l.ScratchBytes, 64<<20),
	}
}

// Limit names one of the Limits.
type Limit string

// The limits for which a job can be stopped.
const (
	Time      Limit = "time"
	Memory    Limit = "memory"
	Processes Limit = "processes"
	Output    Limit = "output"
	Scratch   Limit = "scratch"
)

// Result is how a program ended.
type Result struct {
	Stdout, Stderr []byte
	// ExitCode means nothing when Exceeded is set.
	ExitCode int
	// Exceeded is the limit for which the program was stopped, if any. The kernel
	// may instead refuse it memory, a process or a write, which it sees as an error.
	Exceeded Limit
}

// OK reports whether the program ended by itself with exit code 0.
func (r Result) OK() bool { return r.Exceeded == "" && r.ExitCode == 0 }

// scratchFolder is where a sandbox keeps what a job writes.
const scratchFolder = "/tmp"

// entryScript is a sandbox's first process, and the kernel ends every other process with it. It unpacks the job's files, so that
// no folder of the host is ever writable. It then prints one byte, which shows that the sandbox has started.
const entryScript = `product=$1 program=$2; shift 2
tar -xmf - && cat >/dev/null || exit
command -v "$program" >/dev/null || { echo "$program: not found" >&2; exit 127; }
printf +
if [ -z "$product" ]; then "$@" </dev/null; else "$@" </dev/null >&2 && cat "$product"; fi
exit`

// command returns the command line to run inside a sandbox, in its working folder.
// The limiter is a program that applies limits and runs the rest of its arguments.
func (j Job) command(folder string, limiter ...string) []string {
	args := []string{"env", "-i", "PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + folder, "TMPDIR=" + folder, "LANG=C.UTF-8"}
	return slices.Concat(args, j.Env, []string{"sh", "-c", entryScript, "sh", j.OutputFile, j.Args[0]}, limiter, j.Args)
}

// archive returns the job's files as the tar archive that entryScript reads.
func (j Job) archive() (*bytes.Buffer, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for name, content := range j.Files {
		if err := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o700, Size: int64(len(content))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(content); err != nil {
			return nil, err
		}
	}
	return &buffer, writer.Close()
}
