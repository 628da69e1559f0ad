package sandbox

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
)

func openConfined(t *testing.T) *Sandbox {
	t.Helper()
	s, err := Open(t.Context(), Bubblewrap, "")
	if err != nil {
		testkit.Missing(t, "%v", err)
	}
	return s
}

// python is a job for the system's interpreter, which needs no mount.
func python(t *testing.T, limits Limits, source string) Job {
	t.Helper()
	return Job{Args: []string{testkit.Program(t, "/usr/bin/python3"), "-S", "-c", source}, Limits: limits}
}

func TestBubblewrapContract(t *testing.T) {
	t.Parallel()
	checkContract(t, openConfined(t))
}

func TestOnlyMountsAreSeenAndNoneCanBeWritten(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	secret := testkit.Write(t, home, "notes.txt", "private")
	tool := testkit.Write(t, home, "versions/1.0/lib/tool", "shown")
	link := filepath.Join(home, "current")
	if err := errors.Join(os.Symlink(tool, link), os.Chmod(tool, 0o666), os.Chmod(home, 0o700)); err != nil {
		t.Fatal(err)
	}
	job := shell(`cat "$1"; cat "$2"; echo changed >"$1"; echo new >"$2"`, link, secret)
	job.Mounts = []string{link, filepath.Join(home, "absent")}
	if result := run(t, openConfined(t), job); string(result.Stdout) != "shown" {
		t.Errorf("it read %q; %s", result.Stdout, result.Stderr)
	}
	for path, want := range map[string]string{secret: "private", tool: "shown"} {
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s now holds %q", path, got)
		}
	}
}

func TestAMountUnderTmpStaysOutOfTheJobsOwnFolders(t *testing.T) {
	t.Parallel()
	venv, err := os.MkdirTemp("/tmp", "venv") //nolint:usetesting // It must be there, whatever TMPDIR says.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(venv) })
	library := testkit.Write(t, venv, "lib/module", "shown\n")
	if err := os.Chmod(library, 0o644); err != nil {
		t.Fatal(err)
	}
	job := shell(`cat "$1"; ls -A; ls -A "$HOME"; ls -A "$TMPDIR"`, library)
	job.Mounts, job.Files = []string{library}, map[string][]byte{"own": nil}
	if result := run(t, openConfined(t), job); string(result.Stdout) != "shown\nown\nown\nown\n" {
		t.Errorf("it saw %q; %s", result.Stdout, result.Stderr)
	}
}

func TestItHasNoPrivilegesAndOnlyScratchIsWritable(t *testing.T) {
	t.Parallel()
	result := run(t, openConfined(t), shell(`grep -E '^(CapEff|NoNewPrivs)' /proc/self/status
		for d in / /dev /usr /usr/lib /etc /tmp /dev/shm; do [ -w $d ] && echo $d; done; [ $(id -u) != 0 ]`))
	if want := "CapEff:\t0000000000000000\nNoNewPrivs:\t1\n/tmp\n/dev/shm\n"; string(result.Stdout) != want || !result.OK() {
		t.Errorf("exit code %d, output %q", result.ExitCode, result.Stdout)
	}
}

func TestNoNetwork(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	job := python(t, Limits{}, "import socket; socket.create_connection(('127.0.0.1', "+port+"))")
	if result := run(t, &Sandbox{None, unconfined{}}, job); !result.OK() {
		t.Fatalf("the listener cannot be reached even unconfined: %s", result.Stderr)
	}
	if result := run(t, openConfined(t), job); !strings.Contains(string(result.Stderr), "ConnectionRefusedError") {
		t.Errorf("exit code %d: %s", result.ExitCode, result.Stderr)
	}
}

// Each program here is bounded, so that a broken limit does no harm.
func TestLimits(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	for name, tt := range map[string]struct {
		limits  Limits
		source  string
		want    Limit
		refusal string // what the program may see instead, if the kernel is first
	}{
		"memory within the limit": {Limits{MemoryBytes: 64 * mib}, "x = b'a' * (30 << 20); time.sleep(0.1)", "", ""},
		"memory of one process":   {Limits{MemoryBytes: 64 * mib}, "x = b'a' * (100 << 20); time.sleep(9)", Memory, ""},
		"memory of four together": {
			Limits{MemoryBytes: 64 * mib}, "os.fork(); os.fork(); x = b'a' * (30 << 20); time.sleep(9)", Memory, "",
		},
		"one huge allocation": {Limits{MemoryBytes: 64 * mib}, "bytes(1 << 30)", Memory, "MemoryError"},
		"processes within":    {Limits{Processes: 8}, "os.fork(); os.fork(); time.sleep(0.1)", "", ""},
		"processes": {
			Limits{Processes: 8}, "for _ in range(30):\n if not os.fork(): time.sleep(9); os._exit(0)", Processes, "BlockingIOError",
		},
		"scratch within the limit": {Limits{ScratchBytes: 4 * mib}, "open('f', 'wb').write(bytes(3 << 20))", "", ""},
		"scratch": {
			Limits{ScratchBytes: 4 * mib}, "for i in range(9): open(str(i), 'wb').write(bytes(1 << 20))\ntime.sleep(9)",
			Scratch, "No space left",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tt.limits.Time = time.Minute
			result := run(t, openConfined(t), python(t, tt.limits, "import os, time\n"+tt.source))
			refused := tt.refusal != "" && strings.Contains(string(result.Stderr), tt.refusal)
			if (result.Exceeded != tt.want && !refused) || result.OK() != (tt.want == "") {
				t.Errorf("exceeded %q, exit code %d: %s", result.Exceeded, result.ExitCode, result.Stderr)
			}
		})
	}
}

func TestTheKernelLimitsProcessesBetweenChecks(t *testing.T) {
	t.Parallel()
	result := run(t, openConfined(t), python(t, Limits{Processes: 8, Time: time.Minute},
		"import os, time\nfor _ in range(30):\n if not os.fork(): time.sleep(9); os._exit(0)\n os.write(1, b'x')"))
	if n := len(result.Stdout); n < 5 || n > 8 {
		t.Errorf("it started %d processes: %s", n, result.Stderr)
	}
}

func TestNothingOutlivesItsJob(t *testing.T) {
	t.Parallel()
	for name, ending := range map[string]string{"exit": "true", "limit": "yes", "cancel": "sleep 60"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A daemon holds a lock on a file of ours for as long as it lives.
			lock := testkit.Write(t, t.TempDir(), "lock", "")
			job := shell(`exec 9<"$1"; flock 9 || exit; setsid sleep 60 >/dev/null 2>&1 & echo locked; `+ending, lock)
			job.Mounts = []string{lock}
			s := openConfined(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if name == "cancel" {
				go func() {
					for !locked(lock) && ctx.Err() == nil {
						time.Sleep(5 * time.Millisecond)
					}
					cancel()
				}()
			}
			result, err := s.Run(ctx, job)
			if !errors.Is(err, context.Canceled) && !strings.HasPrefix(string(result.Stdout), "locked") {
				t.Fatalf("error %v: %s", err, result.Stderr)
			}
			if locked(lock) {
				t.Error("the daemon is still running")
			}
		})
	}
}

func locked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	// A concurrent fork may share the descriptor for a moment, so closing it is not enough.
	defer syscall.Flock(int(file.Fd()), syscall.LOCK_UN) //nolint:errcheck // Closing unlocks too.
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

// Root takes another path into the sandbox than users do, so as root the tests run again as a user.
func TestAsAnOrdinaryUser(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs every test again")
	}
	t.Parallel()
	openConfined(t)
	if os.Geteuid() != 0 {
		return
	}
	binary, err := os.Open("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	// By descriptor, because the test binary's folder is closed to that user.
	cmd := exec.CommandContext(t.Context(), "/proc/self/fd/3", "-test.v")
	cmd.Dir, cmd.ExtraFiles = "/", []*os.File{binary}
	cmd.Env = append(os.Environ(), "TMPDIR=/tmp", "GOCOVERDIR=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "PASS: TestLimits/processes ") {
		t.Errorf("%v\n%s", err, out)
	}
}

func BenchmarkBubblewrapStart(b *testing.B) {
	s, err := Open(b.Context(), Bubblewrap, "")
	if err != nil {
		testkit.Missing(b, "%v", err)
	}
	for b.Loop() {
		if result, err := s.Run(b.Context(), Job{Args: []string{"true"}}); err != nil || !result.OK() {
			b.Fatal(result, err)
		}
	}
}

func TestNothingOutlivesTheProcessThatStartedIt(t *testing.T) {
	t.Parallel()
	s := openConfined(t)
	const variable = "ASSAY_TEST_LOCK"
	if lock := os.Getenv(variable); lock != "" {
		job := shell(`flock "$1" sleep 90`, lock)
		job.Mounts = []string{lock}
		run(t, s, job)
		return
	}
	lock := testkit.Write(t, t.TempDir(), "lock", "")
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"="+lock)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	became := func(want bool) bool {
		for deadline := time.Now().Add(30 * time.Second); locked(lock) != want && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		return locked(lock) == want
	}
	started := became(true)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if ended := became(false); !started || !ended {
		t.Errorf("the job started: %v, and ended: %v", started, ended)
	}
}
