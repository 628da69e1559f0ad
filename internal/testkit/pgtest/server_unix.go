//go:build unix

package pgtest

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

// Server is a PostgreSQL that belongs to one test, which may therefore crash it.
type Server struct {
	URL      string
	tb       testing.TB
	bin, dir string
	port     int
	owner    *syscall.Credential
}

// Start creates and starts a server on a loopback port, and removes it when the test ends.
func Start(tb testing.TB, port int) *Server {
	tb.Helper()
	testkit.Env(tb, "ASSAY_TEST_POSTGRES", "it also turns on the tests that start their own PostgreSQL")
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	s := &Server{tb: tb, bin: filepath.Dir(testkit.Program(tb, append([]string{"initdb"}, debian...)...)), port: port}
	s.URL = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", port)
	var err error
	// The user that the server runs as may have no access to tb.TempDir.
	if s.dir, err = os.MkdirTemp("", "assay-postgres"); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { os.RemoveAll(s.dir) })
	if os.Geteuid() == 0 {
		s.dropRoot()
	}
	s.run("initdb", "--username", "postgres", "--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--no-sync")
	s.pgCtl("start")
	tb.Cleanup(func() { s.pgCtl("stop") })
	return s
}

// Crash stops the server without a checkpoint, restarts it, and returns once it has recovered.
func (s *Server) Crash() { s.pgCtl("restart") }

func (s *Server) dropRoot() {
	nobody, err := user.Lookup("nobody")
	if err != nil {
		testkit.Missing(s.tb, "PostgreSQL refuses to run as root, and: %v", err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	if err := os.Chown(s.dir, uid, gid); err != nil {
		s.tb.Fatal(err)
	}
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// pgCtl runs pg_ctl with fsync off. Written data still survives a crash of the server, though not one of the machine.
func (s *Server) pgCtl(action string) {
	s.run("pg_ctl", action, "--wait", "--mode", "immediate", "--log", filepath.Join(s.dir, "log"),
		"-o", fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off", s.port))
}

func (s *Server) run(program string, args ...string) {
	s.tb.Helper()
	cmd := exec.Command(filepath.Join(s.bin, program), append(args, "--pgdata", filepath.Join(s.dir, "data"))...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	if output, err := cmd.CombinedOutput(); err != nil {
		s.tb.Fatalf("%s: %v\n%s", program, err, output)
	}
}
