package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/sandbox"
)

// inherited is all that a server gets of this program's environment.
var inherited = []string{"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"}

func (c *Client) startProcess(l *link, own map[string]string) error {
	program, err := exec.LookPath(c.server.Command)
	if cause, ok := errors.AsType[*exec.Error](err); ok {
		return fault.New(errUnavailable.Code, "the program of the MCP server %q cannot be run: %v", c.server.Name, cause).
			WithHint(`install it, or correct "command", whose arguments belong in "args"`)
	}
	if c.server.Data != "" {
		if err := os.MkdirAll(c.server.Data, 0o700); err != nil {
			return fault.New(errUnavailable.Code, "the folder of the MCP server %q cannot be made: %v", c.server.Name, errors.Unwrap(err))
		}
	}
	variables := map[string]string{}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok && c.like == nil {
			variables[name] = value
		}
	}
	maps.Copy(variables, own)
	var env []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}

	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	var said tail
	var ending string
	ctx, kill := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		stderr := c.secrets.Writer(&said)
		process := sandbox.Process{Argv: append([]string{program}, c.server.Args...), Env: env, Stdin: stdin, Stdout: stdout, Stderr: stderr}
		ending = describe(c.run(ctx, process))
		_ = errors.Join(stderr.Close(), stdin.Close(), stdout.Close()) // none of them fails
	}()

	l.output = newMessages(metered{replies, l.allowance}, c.secrets)
	l.transport = &mcp.IOTransport{Reader: l.output, Writer: requests}
	l.cut = func() {
		_ = errors.Join(requests.Close(), replies.Close()) // the end of its input asks a server to exit
		select {
		case <-ended:
		case <-time.After(grace):
		}
		kill()
		<-ended
	}
	l.explain = func(err error) string {
		cause := err.Error()
		if ending != "" {
			cause = ending + " (" + cause + ")"
		}
		if last := strings.TrimSpace(string(said)); last != "" {
			cause += "; its last words: " + last
		}
		return cause + l.output.passedOver()
	}
	return nil
}

func (c *Client) run(ctx context.Context, process sandbox.Process) (sandbox.Exit, error) {
	if c.like == nil {
		return sandbox.Supervise(ctx, process, c.server.Dir)
	}
	// Its program is this machine's, so it does not go into a run's container.
	box, err := sandbox.New(ctx, string(sandbox.Bubblewrap), sandbox.Limits{})
	if err != nil {
		return sandbox.Exit{}, err
	}
	like := *c.like
	if m := &like.Mounts; m.Scratch == "" {
		m.Scratch, err = os.MkdirTemp("", "remit-mcp-")
		m.Output = filepath.Join(m.Scratch, "output")
		defer func() { _ = disk.RemoveAll(m.Scratch) }() // the system clears what is left
	}
	if err == nil {
		err = errors.Join(os.MkdirAll(like.Mounts.Scratch, 0o700), os.MkdirAll(like.Mounts.Output, 0o700))
	}
	if err != nil {
		return sandbox.Exit{}, err
	}
	return box.RunConfined(ctx, process, like, c.server.Dir, c.server.Data)
}

// describe says how a server ended, unless it ended well or as it was asked to.
func describe(exit sandbox.Exit, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case exit.Ending == sandbox.OutOfMemory || exit.Ending == sandbox.TooManyProcesses:
		return "it was killed for its memory or its processes"
	case exit.Ending == sandbox.Exited && exit.Status != 0:
		return fmt.Sprintf("it exited with status %d", exit.Status)
	}
	return ""
}

// tail keeps the end of what a server writes to its standard error.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 600
	*t = append(*t, p[max(0, len(p)-kept):]...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
