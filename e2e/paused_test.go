//go:build unix

package e2e

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/assay/assay/internal/testkit/fakellm"
)

// pausableModel is a model that can hold back its answers to one command, which it knows by its key.
type pausableModel struct {
	answer   fakellm.Handler
	commands sync.Map
}

func newPausableModel(fake *fakellm.Server, answer fakellm.Handler) *pausableModel {
	m := &pausableModel{answer: answer}
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if found, ok := m.commands.Load(c.Key()); ok {
			if cmd := found.(*pausedCommand); cmd.calls.Add(1) > cmd.after {
				cmd.reach()
				<-cmd.released
			}
		}
		return m.answer(c)
	})
	return m
}

// pausedCommand is a command in the middle of its run, or one that ended before it got there.
type pausedCommand struct {
	p                        *project
	cmd                      *exec.Cmd
	key                      string
	after                    int64
	calls                    atomic.Int64
	reach, release           func()
	reached, released, ended chan struct{}
	printed                  bytes.Buffer
}

// start runs assay until the model has answered this many of its calls and holds back the next.
func (m *pausableModel) start(p *project, answers int, args ...string) *pausedCommand {
	p.t.Helper()
	c := &pausedCommand{p: p, cmd: p.command(args...), key: "sk-" + rand.Text(), after: int64(answers)}
	c.reached, c.released, c.ended = make(chan struct{}), make(chan struct{}), make(chan struct{})
	c.reach, c.release = sync.OnceFunc(func() { close(c.reached) }), sync.OnceFunc(func() { close(c.released) })
	m.commands.Store(c.key, c)
	c.cmd.Env = append(slices.Clone(c.cmd.Env), "OPENAI_API_KEY="+c.key)
	c.cmd.Stdout, c.cmd.Stderr = &c.printed, &c.printed
	if err := c.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = c.cmd.Wait()
		close(c.ended)
	}()
	p.t.Cleanup(func() { c.signal(os.Kill) })
	select {
	case <-c.reached:
	case <-c.ended:
	}
	return c
}

func (c *pausedCommand) running() bool {
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// signal stops the command, and returns its exit code.
func (c *pausedCommand) signal(signal os.Signal) int {
	_ = c.cmd.Process.Signal(signal)
	<-c.ended
	return c.wait()
}

// wait lets the command continue to its end, and returns its exit code.
func (c *pausedCommand) wait() int {
	c.release()
	<-c.ended
	return c.cmd.ProcessState.ExitCode()
}

// finish is wait, and requires the exit code.
func (c *pausedCommand) finish(code int) output {
	c.p.t.Helper()
	if got := c.wait(); got != code {
		c.p.t.Fatalf("%s: exit %d, want %d\n%s", strings.Join(c.cmd.Args, " "), got, code, &c.printed)
	}
	return output{t: c.p.t, stdout: c.printed.String()}
}
