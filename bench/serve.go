package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const loopback = "127.0.0.1"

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
