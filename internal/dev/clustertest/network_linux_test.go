package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// isolated runs the test again in network and process namespaces of its own, and reports whether this is that run.
// Nothing that it does there can reach the machine's network, and no process outlives it.
func isolated(t *testing.T) bool {
	if os.Getenv("LAB_PROGRAMS") != "" {
		return true
	}
	enter := []string{"--user", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"}
	if out, err := exec.Command("unshare", append(enter, "ip", "link", "add", "probe", "type", "veth")...).CombinedOutput(); err != nil {
		require.Empty(t, os.Getenv("CI"), "%v: %s", err, out)
		t.Skipf("this machine cannot make network namespaces: %v: %s", err, out)
	}
	args := append(enter, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=0") //nolint:gocritic // enter is not used again
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	cmd := exec.CommandContext(t.Context(), "unshare", args...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "LAB_PROGRAMS="+programs), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	require.NoError(t, err)
	return false
}

// network gives each node a namespace on the bridge "main", where the test is too. A node on the bridge "apart"
// reaches only the others there, and its packets to the rest are lost without a word.
type network struct {
	t     *testing.T
	count int
}

func newNetwork(t *testing.T) *network {
	w := &network{t: t}
	for _, args := range []string{"link set lo up", "link add main type bridge", "link add apart type bridge", "addr add 10.99.0.1/24 dev main", "link set main up", "link set apart up"} {
		w.ip(nil, args)
	}
	return w
}

func (w *network) ip(through []string, args string) {
	line := slices.Concat(through, []string{"ip"}, strings.Fields(args))
	out, err := exec.Command(line[0], line[1:]...).CombinedOutput()
	require.NoError(w.t, err, "ip %s: %s", args, out)
}

func (w *network) place(n *node) error {
	holder := exec.CommandContext(w.t.Context(), "sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := holder.Start(); err != nil {
		return err
	}
	w.count++
	pid := strconv.Itoa(holder.Process.Pid)
	n.host, n.ports, n.through = fmt.Sprint("10.99.0.", 10+w.count), [3]int{4222, 6222, 8222}, []string{"nsenter", "--target", pid, "--net"}
	w.ip(nil, "link add "+n.name+" type veth peer name eth0 netns "+pid)
	w.ip(nil, "link set "+n.name+" master main up")
	for _, args := range []string{"link set lo up", "addr add " + n.host + "/24 dev eth0", "link set eth0 up"} {
		w.ip(n.through, args)
	}
	return nil
}

func (w *network) move(bridge string, nodes ...*node) {
	for _, n := range nodes {
		w.ip(nil, "link set "+n.name+" master "+bridge)
	}
}
