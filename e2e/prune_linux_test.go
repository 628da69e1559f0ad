package e2e

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// terminalWithInput returns a terminal on which the text has been typed.
func terminalWithInput(t *testing.T, text string) *os.File {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { keyboard.Close() })
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	if err != nil || unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0) != nil {
		t.Fatal("cannot unlock the terminal: ", err)
	}
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { terminal.Close() })
	if _, err := keyboard.WriteString(text); err != nil {
		t.Fatal(err)
	}
	return terminal
}

func TestPruningAsksFirstOnATerminal(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 2, exactRule)
	prune := func(typed string, flags ...string) output {
		cmd := p.command(append([]string{"cache", "prune", "--runs", "--older-than", "0s"}, flags...)...)
		cmd.Stdin = terminalWithInput(t, typed)
		return p.finish(0, cmd)
	}
	p.assay(0, "run", "-c", "suite.yaml")
	prune("\n").says("1 stored run", "[y/N]", "Nothing was deleted")
	prune("Y\n").says("Deleted 1 stored run")
	p.assay(0, "run", "-c", "suite.yaml")
	prune("n\n", "--yes").says("Deleted 1 stored run").omits("[y/N]")
}
