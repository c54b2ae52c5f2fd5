package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/sandbox/hostpipe"
)

// Egress serves one connection that a command made to its proxy. ctx ends with the command.
type Egress func(ctx context.Context, conn io.ReadWriteCloser)

const (
	// forwarderName, as the first argument, makes this program a forwarder. The host pipe and the command follow.
	forwarderName = "remit-sandbox-forwarder"
	// egressService is no name of a program, so no Proxy can have it.
	egressService = "/egress"
	// proxyAddress is in the command's own network, where nothing else listens.
	proxyAddress = "127.0.0.1:47380"
)

// proxyVariables send loopback targets through the proxy too: the command's own loopback is not the host's.
var proxyVariables = []string{
	"http_proxy=http://" + proxyAddress, "HTTP_PROXY=http://" + proxyAddress, "https_proxy=http://" + proxyAddress, "HTTPS_PROXY=http://" + proxyAddress,
	"all_proxy=socks5h://" + proxyAddress, "ALL_PROXY=socks5h://" + proxyAddress, "no_proxy=", "NO_PROXY=", "NODE_USE_ENV_PROXY=1",
}

// CanScope fails unless a command's only way out would be its Egress.
func (s *Sandbox) CanScope() error {
	// The way out is this program and a named pipe, and neither works across a virtual machine.
	if s.kind == Bubblewrap || (s.kind == Container && runtime.GOOS == "linux") {
		return nil
	}
	return fault.New("scope_needs_bubblewrap", "the run has a scope, which the sandbox %q cannot enforce", s.kind).
		WithHint("on Linux, use --sandbox bubblewrap or container; or remove the scope for no network at all")
}

func init() {
	if len(os.Args) < 4 || os.Args[1] != forwarderName {
		return
	}
	status, err := forwardFor(os.Args[2], os.Args[3:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "the way to the network could not be opened:", err)
		status = shimFailed
	}
	syscall.Exit(status)
}

// forwardFor runs a command, and passes each connection to its proxy through the host pipe. It decides nothing.
func forwardFor(dir string, argv []string) (status int, err error) {
	listener, err := net.Listen("tcp", proxyAddress)
	if err != nil {
		return 0, err
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP) // a command's "kill 0" is not meant for us
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go relay(conn.(*net.TCPConn), dir)
		}
	}()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	exit, failed := errors.AsType[*exec.ExitError](cmd.Run())
	switch {
	case cmd.ProcessState == nil:
		return 0, errors.New("the shell did not start")
	case !failed:
		return 0, nil
	case exit.Sys().(syscall.WaitStatus).Signaled():
		return 128 + int(exit.Sys().(syscall.WaitStatus).Signal()), nil
	}
	return exit.ExitCode(), nil
}

// relay reports nothing: the command sees its connection end.
func relay(conn *net.TCPConn, dir string) {
	defer conn.Close()
	stream, err := hostpipe.Dial(dir, egressService)
	if err != nil {
		return
	}
	defer stream.Close()
	go func() {
		_, _ = io.Copy(stream, conn)
		_ = stream.CloseWrite()
	}()
	_, _ = io.Copy(conn, stream)
}
