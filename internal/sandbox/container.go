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
	inspectCtx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if _, err := runOnHost(inspectCtx, nil, []string{engine, "image", "inspect", "--", image}); err != nil {
		if inspectCtx.Err() != nil {
			return nil, fmt.Errorf("%s did not answer in %v", engine, startTimeout)
		}
		if _, err := runOnHost(ctx, nil, []string{engine, "pull", "--quiet", "--", image}); err != nil {
			return nil, err
		}
	}
	return container{engine, image}, nil
}

// commonArguments returns the start of every run's command line.
func (c container) commonArguments() []string {
	return []string{
		c.engine, "run", "--rm", "--pull=never", "--log-driver=none", "--entrypoint=",
		"--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges",
	}
}

func (c container) prepare(ctx context.Context, env, args []string) ([]byte, error) {
	return runOnHost(ctx, nil, slices.Concat(c.commonArguments(),
		[]string{"--volume=" + cacheVolume + ":" + cacheFolder, "--", c.image, "env", "XDG_CACHE_HOME=" + cacheFolder}, env, args))
}

func (c container) run(ctx context.Context, job Job) (Result, error) {
	files, err := job.archive()
	if err != nil {
		return Result{}, err
	}
	name := "assay-" + strings.ToLower(rand.Text())
	args := c.arguments(name, job)
	cmd := exec.Command(args[0], args[1:]...) //nolint:noctx // The supervisor ends it.
	cmd.Stdin = files
	result, err := supervisor{cmd: cmd, signalsStart: true, kill: func() {
		// Ending the client alone would leave the container running.
		killCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
		defer cancel()
		_, _ = runOnHost(killCtx, nil, []string{c.engine, "kill", name}) // It fails if the container has just ended.
		_ = cmd.Process.Kill()
	}}.run(ctx, job.Limits)
	if result.Exceeded == "" && result.ExitCode == killedCode {
		result.Exceeded = Memory
	}
	return result, err
}

func (c container) arguments(name string, job Job) []string {
	limits := job.Limits
	args := append(c.commonArguments(), "--name="+name, "--interactive", "--read-only", "--workdir="+scratchFolder,
		fmt.Sprintf("--user=%d:%d", nobody, nobody),
		fmt.Sprintf("--tmpfs=%s:rw,exec,nosuid,mode=1777,size=%d", scratchFolder, limits.ScratchBytes),
		fmt.Sprintf("--memory=%d", limits.MemoryBytes),
		fmt.Sprintf("--memory-swap=%d", limits.MemoryBytes),
		fmt.Sprintf("--pids-limit=%d", limits.Processes),
		"--ulimit=core=0",
	)
	// Any other mount is a path of the image, which the job sees anyway.
	if slices.ContainsFunc(job.Mounts, func(path string) bool { return strings.HasPrefix(path, cacheFolder+"/") }) {
		args = append(args, "--volume="+cacheVolume+":"+cacheFolder+":ro")
	}
	// The container has its own timeout, in case assay is killed.
	seconds := strconv.Itoa(int(limits.Time/time.Second) + 5)
	return slices.Concat(args, []string{"--", c.image}, job.command(scratchFolder, "timeout", "-s", "KILL", seconds))
}
