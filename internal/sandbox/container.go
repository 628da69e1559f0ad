package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// cacheVolume is written by Prepare only, and jobs may read it at cacheFolder.
	cacheVolume = "assay-cache"
	cacheFolder = "/cache"
	// nobody is the user and group that own nothing.
	nobody = 65534
	// killedCode is how a shell reports SIGKILL, which in a container is the kernel's answer to too much memory.
	killedCode = 137
)

// container drives Docker or Podman, whose command lines agree.
type container struct{ engine, image string }

func openContainer(ctx context.Context, engine, image string) (driver, error) {
	if _, err := exec.LookPath(engine); err != nil {
		return nil, fmt.Errorf("%s is not on PATH", engine)
	}
	quick, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if _, err := output(quick, nil, []string{engine, "image", "inspect", "--", image}); err != nil {
		if quick.Err() != nil {
			return nil, fmt.Errorf("%s did not answer in %v", engine, startTimeout)
		}
		if _, err := output(ctx, nil, []string{engine, "pull", "--quiet", "--", image}); err != nil {
			return nil, err
		}
	}
	return container{engine, image}, nil
}

// common returns the start of every run's command line.
func (c container) common() []string {
	return []string{
		c.engine, "run", "--rm", "--pull=never", "--log-driver=none", "--entrypoint=",
		"--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges",
	}
}

func (c container) prepare(ctx context.Context, env, args []string) ([]byte, error) {
	return output(ctx, nil, slices.Concat(c.common(),
		[]string{"--volume=" + cacheVolume + ":" + cacheFolder, "--", c.image, "env", "XDG_CACHE_HOME=" + cacheFolder}, env, args))
}

func (c container) run(ctx context.Context, job Job) (Result, error) {
	files, err := job.archive()
	if err != nil {
		return Result{}, err
	}
	name := "assay-" + strings.ToLower(rand.Text())
	args := c.arguments(name, job)
	cmd := exec.Command(args[0], args[1:]...) //nolint:noctx // supervise ends it.
	cmd.Stdin = files
	result, err := process{cmd: cmd, announces: true, kill: func() {
		// Ending the client alone would leave the container running.
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
		defer cancel()
		_, _ = output(patience, nil, []string{c.engine, "kill", name}) // It fails if the container has just ended.
		_ = cmd.Process.Kill()
	}}.supervise(ctx, job.Limits)
	if result.Exceeded == "" && result.ExitCode == killedCode {
		result.Exceeded = Memory
	}
	return result, err
}

func (c container) arguments(name string, job Job) []string {
	limits := job.Limits
	args := append(c.common(), "--name="+name, "--interactive", "--read-only", "--workdir="+scratch,
		fmt.Sprintf("--user=%d:%d", nobody, nobody),
		fmt.Sprintf("--tmpfs=%s:rw,exec,nosuid,mode=1777,size=%d", scratch, limits.ScratchBytes),
		fmt.Sprintf("--memory=%d", limits.MemoryBytes),
		fmt.Sprintf("--memory-swap=%d", limits.MemoryBytes),
		fmt.Sprintf("--pids-limit=%d", limits.Processes),
		"--ulimit=core=0",
	)
	// Any other mount is a path of the image, which the job sees anyway.
	if slices.ContainsFunc(job.Mounts, func(path string) bool { return strings.HasPrefix(path, cacheFolder+"/") }) {
		args = append(args, "--volume="+cacheVolume+":"+cacheFolder+":ro")
	}
	// The container keeps a clock of its own in case this process is killed.
	seconds := strconv.Itoa(int(limits.Time/time.Second) + 5)
	return slices.Concat(args, []string{"--", c.image}, job.command(scratch, "timeout", "-s", "KILL", seconds))
}
