package netns

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestChildrenAreInsideAndLoopbackWorks(t *testing.T) {
	host, _ := os.Readlink("/proc/thread-self/ns/net")
	Enter(t)
	Require(t)
	if child, err := exec.Command("readlink", "/proc/self/ns/net").Output(); err != nil || strings.TrimSpace(string(child)) == host {
		t.Errorf("a child is in %s, and the host in %s (%v)", child, host, err)
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	client, err := net.Dial("tcp", server.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
}
