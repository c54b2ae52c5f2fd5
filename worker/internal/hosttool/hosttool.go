// Package hosttool owns the tools with which a worker runs commands and handles
// files.
//
// Commands run in the sandbox. The file tools run in this process, so they keep
// to the mounts by themselves: they follow no link out of one, write only the
// writable ones, open only regular files and folders, and name no host path.
// Every tool bounds its time, its memory and its text, and says what it left
// out. A failure is a result with a code; an error means that the context
// ended or that output could not be stored.
package hosttool

import (
	"context"
	"sync"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
)

// maxFileTime bounds a file tool, unless commands are given even less.
const maxFileTime = 30 * time.Second

// Host is what the tools work with.
type Host struct {
	Sandbox *sandbox.Sandbox
	Mounts  sandbox.Mounts
	// Store keeps a command's output when the result cannot show all of it.
	Store func(context.Context, []byte) (digest string, err error)
	// Secrets are masked in what is printed or read, before any of it is cut. In a file of the workspace, InWorkspace are.
	Secrets, InWorkspace secret.Set
	// Equip, if set, adds to each command just before it runs. An error stops the session.
	Equip func(context.Context, tool.Call, *sandbox.Command) error
}

// Tools returns the tools that tool.HostSchemas describes, in its order.
func (h Host) Tools() []tool.Tool {
	files := h.files()
	return []tool.Tool{
		tool.New(tool.Exec, tool.Irreversible, h.exec),
		seeing(files, tool.ReadFile, files.read),
		fileTool(files, tool.WriteFile, tool.Irreversible, files.write),
		fileTool(files, tool.StrReplace, tool.Irreversible, files.replace),
		fileTool(files, tool.Glob, tool.None, files.glob),
		seeing(files, tool.Grep, files.grep),
	}
}

// files is what the file tools share.
type files struct {
	mounts   func() ([]sandbox.Mount, error)
	secrets  func(place) secret.Set
	timeout  time.Duration
	maxBytes int64 // of a file that is written
}

func (h Host) files() files {
	limits := h.Sandbox.Limits()
	return files{mounts: sync.OnceValues(h.Mounts.Resolve), secrets: h.secretsAt, timeout: min(maxFileTime, limits.Timeout), maxBytes: limits.FileBytes}
}

func (h Host) secretsAt(p place) secret.Set {
	if p.mount.Path == "/workspace" && h.InWorkspace.Masks() {
		return h.InWorkspace
	}
	return h.Secrets
}

// fileTool gives run a context that ends when its time is up.
func fileTool[A any](f files, name string, effect tool.Effect, run func(context.Context, A) (string, error)) tool.Tool {
	return tool.New(name, effect, func(ctx context.Context, _ tool.Call, args A) (tool.Result, error) {
		if err := ctx.Err(); err != nil {
			return tool.Result{}, err
		}
		timed, cancel := context.WithTimeout(ctx, f.timeout)
		defer cancel()
		text, err := run(timed, args)
		switch {
		case ctx.Err() != nil && effect == tool.None: // a write is never left unreported
			return tool.Result{}, ctx.Err()
		case err != nil:
			return tool.Failure(err), nil
		}
		return tool.Result{Text: text}, nil
	})
}

// seeing is fileTool for one that says what it saw of the workspace.
func seeing[A any](f files, name string, run func(context.Context, A, *event.Seen) (string, error)) tool.Tool {
	return tool.Tool{Name: name, Effect: tool.None, Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
		var seen event.Seen
		result, err := fileTool(f, name, tool.None, func(ctx context.Context, args A) (string, error) { return run(ctx, args, &seen) }).Run(ctx, call)
		if seen.Path != "" && result.Code == "" {
			result.Seen = &seen
		}
		return result, err
	}}
}
