//go:build !nopeers

package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	loopback = "127.0.0.1"
	nobody   = 65534
)

func servePostgres(ctx context.Context, dir string) (address string, stop func(), err error) {
	attributes := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 { // which it refuses
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return "", nil, err
		}
	}
	program := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, name, append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.SysProcAttr = dir, attributes
		return cmd
	}
	if err := finish(program("initdb", "-U", "bench", "-A", "trust")); err != nil {
		return "", nil, err
	}
	return serve(ctx, dir, "ready to accept connections", func(port string) *exec.Cmd {
		return program("postgres", "-h", loopback, "-p", port, "-k", "", "-c", "fsync=on", "-c", "synchronous_commit=on", "-c", "lc_messages=C")
	})
}

func serveTemporal(ctx context.Context, dir string) (address string, stop func(), err error) {
	return serve(ctx, dir, "Server:", func(port string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "temporal", "server", "start-dev", "--headless", "--ip", loopback, "--port", port,
			"--db-filename", filepath.Join(dir, "temporal.db"), "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL",
			"--dynamic-config-value", "history.transferProcessorMaxPollRPS=10000")
		cmd.Env = append(os.Environ(), "TEMPORAL_VERSION_CHECK_DISABLED=1")
		return cmd
	})
}

// serve starts a server on a free port, and returns once it has printed ready.
func serve(ctx context.Context, dir, ready string, server func(port string) *exec.Cmd) (address string, stop func(), err error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return "", nil, err
	}
	address = listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	if err := listener.Close(); err != nil {
		return "", nil, err
	}
	log, err := os.Create(filepath.Join(dir, "server.log"))
	if err != nil {
		return "", nil, err
	}
	defer log.Close()
	cmd := server(port)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	stop = func() { _, _ = cmd.Cancel(), cmd.Wait() } // its files are about to be deleted
	var said []byte
	for deadline := time.Now().Add(time.Minute); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if said, _ = os.ReadFile(log.Name()); bytes.Contains(said, []byte(ready)) {
			return address, stop, nil
		}
	}
	stop()
	return "", nil, fmt.Errorf("it did not become ready: %s", said)
}
