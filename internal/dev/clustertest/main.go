// Lab runs a whole cluster on this machine: three nats-server processes, two Remit
// servers and three workers. As a program it runs the demo on them. Its tests break them.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/disk"
)

func main() {
	stay := flag.Bool("stay", false, "keep the cluster running after the demo, until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := show(ctx, *stay)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func show(ctx context.Context, stay bool) error {
	dir, err := os.MkdirTemp("", "remit-lab-")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveAll(dir) }() // it is in the system's temporary folder
	fmt.Fprintln(os.Stderr, "Building remit and nats-server, and starting the cluster in", dir)
	if err := build(ctx, dir); err != nil {
		return err
	}
	l, err := newLab(dir, dir, settings{slots: 1}, onLoopback)
	if err != nil {
		return err
	}
	defer l.close()
	if err := l.start(ctx); err != nil {
		return err
	}
	if err := l.demo(ctx, os.Stdout, os.Stderr); err != nil || !stay {
		return err
	}
	fmt.Printf("\nThe trace: %s/#token=%s\nCommands:  REMIT_HOME=%s %s ls\n", l.servers[1].url(), l.token, l.servers[0].home, filepath.Join(dir, "remit"))
	<-ctx.Done()
	return nil
}

// demo starts the run through one server, and verifies it through the other.
func (l *lab) demo(ctx context.Context, stdout, stderr io.Writer) error {
	for _, step := range []struct {
		in   *node
		args []string
	}{
		{l.servers[0], []string{"workers"}}, {l.servers[0], []string{"demo", "--no-ui"}}, {l.servers[1], []string{"verify", "last"}},
	} {
		fmt.Fprintf(stdout, "\n%s$ remit %s\n", step.in.name, strings.Join(step.args, " "))
		cmd := l.command(ctx, step.in, step.args...)
		if cmd.Stdout, cmd.Stderr = stdout, stderr; cmd.Run() != nil {
			return fmt.Errorf("remit %s failed\n%s", step.args[0], l.logs())
		}
	}
	return nil
}
