//go:build !nopeers

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

const nobody = 65534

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
