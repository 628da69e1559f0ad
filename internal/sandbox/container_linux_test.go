package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

// fakeEngine takes the place of a container engine. It logs its options and runs
// the command unconfined, so it shows what an engine is asked, not what one does.
const fakeEngine = `#!/bin/sh
PATH=/usr/bin:/bin here=${0%/*}
case $1 in
image) exit 1 ;;
pull) echo "$*" >>"$here/log"; exit ;;
kill) echo "$*" >>"$here/log"; kill -KILL "-$(cat "$here/pid")"; exit ;;
esac
while [ "$1" != -- ]; do printf '%s ' "$1"; shift; done >>"$here/log"
echo "$2" >>"$here/log"; shift 2
cd "$(mktemp -d "$here/scratch.XXXXXX")"
echo $$ >"$here/pid"
# A container's processes end together, so timeout must stay in this process group.
for arg; do shift; set -- "$@" "$arg"; [ "$arg" = timeout ] && set -- "$@" --foreground; done
exec setsid "$@"
`

const brokenTool = "#!/bin/sh\necho \"${0##*/} is not allowed here\" >&2; exit 1\n"

// onPath makes the programs all that is on PATH, and returns their folder.
func onPath(t *testing.T, programs map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, script := range programs {
		if err := os.Chmod(testkit.Write(t, dir, name, script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	return dir
}

func TestContainerCommandLine(t *testing.T) {
	dir := onPath(t, map[string]string{"bwrap": brokenTool, "docker": brokenTool, "podman": fakeEngine})
	s, err := Open(t.Context(), Auto, "tools:1")
	if err != nil || s.Backend() != Podman {
		t.Fatalf("%+v, error %v", s, err)
	}
	if out, err := s.Prepare(t.Context(), []string{"A=b"}, "printenv", "A", "XDG_CACHE_HOME"); err != nil || string(out) != "b\n/cache\n" {
		t.Errorf("Prepare = %q, %v", out, err)
	}
	job := shell("yes")
	job.Mounts = []string{dir, "/cache/go-build"}
	run(t, s, job)

	const common = "run --rm --pull=never --log-driver=none --entrypoint= --network=none --cap-drop=ALL --security-opt=no-new-privileges "
	const confined = common + "--name=NAME --interactive --read-only --workdir=/tmp --user=65534:65534 " +
		"--tmpfs=/tmp:rw,exec,nosuid,mode=1777,size=67108864 --memory=1073741824 --memory-swap=1073741824 --pids-limit=64 --ulimit=core=0 "
	want := "pull --quiet -- tools:1\n" +
		confined + "tools:1\n" +
		common + "--volume=assay-cache:/cache tools:1\n" +
		confined + "--volume=assay-cache:/cache:ro tools:1\n" +
		"kill NAME\n"
	log, _ := os.ReadFile(filepath.Join(dir, "log"))
	name := regexp.MustCompile(`assay-[a-z0-9]{26}`)
	if got := name.ReplaceAllString(string(log), "NAME"); got != want {
		t.Fatalf("got\n%swant\n%s", got, want)
	}
	if names := name.FindAllString(string(log), -1); names[0] == names[1] || names[1] != names[2] {
		t.Errorf("names = %v", names)
	}
}

func TestContainerContract(t *testing.T) {
	onPath(t, map[string]string{"docker": fakeEngine})
	s, err := Open(t.Context(), Docker, "tools:1")
	if err != nil {
		t.Fatal(err)
	}
	checkContract(t, s)
	if result := run(t, s, shell("exit 137")); result.Exceeded != Memory {
		t.Errorf("a killed program exceeded %q", result.Exceeded)
	}
}

func TestABrokenSandboxSaysWhy(t *testing.T) {
	onPath(t, map[string]string{"docker": brokenTool, "bwrap": "#!/bin/sh\n[ $1 = --help ] && exit\n" + brokenTool})
	_, err := Open(t.Context(), Auto, "tools:1")
	if err == nil || strings.Count(err.Error(), "is not allowed here") != 2 {
		t.Errorf("error %v", err)
	}
}
