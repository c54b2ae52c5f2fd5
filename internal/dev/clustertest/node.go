package main

import (
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
)

// node is one process of the lab, which can be started again after it is killed.
type node struct {
	name, home string
	host       string
	ports      [3]int // for clients, for routes, and for monitoring
	through    []string
	args, env  []string
	cmd        *exec.Cmd
}

func (n *node) address(port int) string { return net.JoinHostPort(n.host, strconv.Itoa(n.ports[port])) }

func (n *node) url() string { return "http://" + n.address(0) }

func (n *node) start() error {
	log, err := os.OpenFile(n.home+".log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	args := slices.Concat(n.through, n.args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = n.env, log, log
	if err = cmd.Start(); err == nil {
		n.cmd = cmd
	}
	return err
}

func (n *node) kill() {
	if n.cmd != nil {
		_, _ = n.cmd.Process.Kill(), n.cmd.Wait() // it may have ended by itself, and its status says that it was killed
		n.cmd = nil
	}
}
