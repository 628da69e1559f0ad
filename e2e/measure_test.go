package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
)

// buildAssay builds the real command once. Benchmarks measure it, since the test binary starts more slowly.
var buildAssay = sync.OnceValues(func() (string, error) {
	path := testkit.Root("bin", "assay")
	if said, err := exec.Command("go", "build", "-C", testkit.Root(), "-o", path, "./cmd/assay").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, said)
	}
	return path, nil
})

func builtAssay(b *testing.B) string {
	b.Helper()
	path, err := buildAssay()
	if err != nil {
		b.Fatal(err)
	}
	return path
}

// resourceUsage is the time and memory of one command, including the processes that it waited for.
type resourceUsage struct {
	cpu, wall time.Duration
	peakMB    float64 // of its largest process
	stdout    string
}

// measure runs a command in the project, and requires that it succeeds. GNU time
// stands between, because a child's peak memory starts at that of its parent.
func (p *project) measure(program string, args ...string) resourceUsage {
	p.t.Helper()
	peak := filepath.Join(p.t.TempDir(), "peak")
	cmd := exec.Command(testkit.Program(p.t, "time"), append([]string{"--format=%M", "--output", peak, program}, args...)...)
	cmd.Dir, cmd.Env = p.dir, p.env
	began := time.Now()
	said := p.finish(0, cmd)
	f := resourceUsage{wall: time.Since(began), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), stdout: said.stdout}
	kilobytes, err := os.ReadFile(peak)
	if err == nil {
		_, err = fmt.Fscan(bytes.NewReader(kilobytes), &f.peakMB)
	}
	if err != nil {
		p.t.Fatal(err)
	}
	f.peakMB *= 1024 / 1e6
	return f
}
