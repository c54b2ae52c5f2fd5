// Package broker runs an integration's command-line tool on behalf of a
// sandboxed command, so that the tool's credentials never enter the sandbox.
//
// Only arguments and input go out, and only masked output and a status come
// back. Each call is on record before the tool starts, refused calls too. The
// tool runs in a sandbox of its own, with the network and its home, and sees
// neither the agent's folders nor the rest of the host.
package broker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
)

const (
	defaultTimeout = time.Minute
	maxOutputBytes = 8 << 20
	// statusFailed is what a shell reports of a program that it found and could not run.
	statusFailed = 126
)

// Broker serves one integration, whose paths are absolute, for one command.
type Broker struct {
	config.Integration
	Sandbox *sandbox.Sandbox
	Home    string // Remit's
	User    string // whose run it is, or ""
	Scratch string
	Hidden  []string
	Secrets secret.Set
	// Call is the seq of the command's tool/call, and Record is that call's.
	Call   uint64
	Record func(...event.Data) error
	// Unusable, if set, is why every call is refused.
	Unusable error

	calls  atomic.Int64
	staged string    // a home that is not yet in its place
	watch  io.Writer // gets both streams as they come
}

// Check reports why an integration's tool could not be started.
func Check(i config.Integration, secrets secret.Set) error {
	_, _, err := prepare(i, secrets)
	return err
}

func prepare(i config.Integration, secrets secret.Set) (program string, env []string, err error) {
	if program, err = exec.LookPath(i.Command); err != nil {
		return "", nil, fault.New("integration_unavailable", "the program of the integration %q cannot be run: %v", i.Name, errors.Unwrap(err)).
			WithHint(`install it, or correct "command" in config.yaml`)
	}
	filled, err := secrets.Fill(i.Env, fmt.Sprintf("the integration %q", i.Name))
	for name, value := range filled {
		env = append(env, name+"="+value)
	}
	return program, env, err
}

// home has a name that nothing else has, so that an argument which names it can be told.
// It is the user's own if there is one, or if that cannot be told, and else the shared one.
func (b *Broker) home() string {
	if b.staged != "" {
		return b.staged
	}
	if own, exists := b.ownHome(); exists {
		return own
	}
	return filepath.Join(b.Home, "integrations", b.Name+".home")
}

// ownHome is "" if there is no user.
func (b *Broker) ownHome() (dir string, exists bool) {
	if !filepath.IsLocal(b.User) || b.User != filepath.Base(b.User) {
		return "", false
	}
	dir = filepath.Join(b.Home, "users", b.User, "integrations", b.Name+".home")
	_, err := os.Lstat(dir)
	return dir, !errors.Is(err, fs.ErrNotExist)
}

// Serve is a sandbox.Proxy.
func (b *Broker) Serve(ctx context.Context, args []string, input io.Reader) sandbox.Answer {
	masks, refusal := b.withCredentials(b.Secrets.HidingLiterals(b.Env))
	call := event.IntegrationCall{Brokered: event.Brokered{Call: b.Call, Integration: b.Name, Number: b.calls.Add(1)}, Args: []string{}}
	for _, arg := range args {
		call.Args = append(call.Args, masks.Mask(arg))
	}
	var record []event.Data
	if refusal = cmp.Or(b.Unusable, refusal, b.permit(args, call.Args), Check(b.Integration, b.Secrets)); refusal != nil {
		call.Refused = refusal.Error()
	} else if bound := b.bindings(); bound != nil {
		record = append(record, event.SecretBound{Call: b.Call, Bindings: bound})
	}
	if err := b.Record(append(record, call)...); err != nil {
		return b.failure(fault.New("integration_failed", "the call could not be recorded, so it was not run"))
	} else if refusal != nil {
		return b.failure(refusal)
	}

	sent := keep(input, masks)
	answer, err := b.run(ctx, args, sent)
	if err == nil { // the tool may have renewed its tokens
		masks, err = b.withCredentials(masks)
	}
	if err != nil {
		answer = b.failure(err)
	}
	// If this fails, so does the session's next commit.
	_ = b.Record(event.IntegrationEnded{Brokered: call.Brokered, Status: answer.Status, Code: fault.Code(err), Input: sent.text()})
	answer.Stdout, answer.Stderr = []byte(masks.Mask(string(answer.Stdout))), []byte(masks.Mask(string(answer.Stderr)))
	return answer
}

func (b *Broker) bindings() (all []event.Binding) {
	for _, name := range secret.Templates(b.Env).Needs() {
		all = append(all, event.Binding{Name: name, Integration: b.Name})
	}
	return all
}

func (b *Broker) failure(err error) sandbox.Answer {
	f := fault.From(err)
	return sandbox.Answer{Stderr: fmt.Appendf(nil, "%s: error (%s): %s\n", b.Name, f.Code, f.Text()), Status: statusFailed}
}

func (b *Broker) run(ctx context.Context, args []string, input io.Reader) (sandbox.Answer, error) {
	program, env, err := prepare(b.Integration, b.Secrets)
	if err != nil {
		return sandbox.Answer{}, err
	}
	scratch, err := os.MkdirTemp(b.Scratch, "call-")
	if err == nil {
		defer func() { _ = disk.RemoveAll(scratch) }() // its owner removes what is left
		err = os.MkdirAll(b.home(), 0o700)
	}
	if err != nil { // the model is not told the host's paths
		return sandbox.Answer{}, fault.New("integration_failed", "the tool's folders cannot be made: %v", errors.Unwrap(err))
	}

	flooded := fault.New("integration_output_too_large", "the tool was stopped for printing more than %d MiB", maxOutputBytes>>20).WithHint("ask for less")
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout, stderr := &bounded{full: func() { stop(flooded) }}, &bounded{full: func() { stop(flooded) }}
	process := sandbox.Process{Argv: append([]string{program}, args...), Env: env, Stdin: input, Stdout: stdout, Stderr: stderr}
	if b.watch != nil {
		process.Stdout, process.Stderr = io.MultiWriter(stdout, b.watch), io.MultiWriter(stderr, b.watch)
	}
	exit, err := b.Sandbox.RunEnclosed(ctx, process,
		sandbox.Enclosure{Home: b.home(), Scratch: scratch, Readable: b.Read, Hidden: b.Hidden, Timeout: cmp.Or(b.Timeout, defaultTimeout)})
	const check = "it may have had its effects, so check before you repeat it"
	switch {
	case errors.Is(context.Cause(ctx), flooded):
		err = flooded
	case err != nil:
		err = fault.New("integration_failed", "the tool did not start: %s", strings.ReplaceAll(err.Error(), scratch, "/tmp"))
	case exit.Ending == sandbox.TimedOut:
		err = fault.New("integration_timeout", "the tool was killed after %gs", exit.Timeout.Seconds()).WithHint(check)
	case exit.Ending != sandbox.Exited:
		err = fault.New("tool_outcome_unknown", "the tool was stopped before it ended").WithHint(check)
	}
	return sandbox.Answer{Stdout: stdout.kept.Bytes(), Stderr: stderr.kept.Bytes(), Status: exit.Status}, err
}

// bounded keeps a whole output or none, since a part might end inside a credential.
type bounded struct {
	kept bytes.Buffer
	full func()
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.kept.Len()+len(p) > maxOutputBytes {
		b.full()
		return len(p), nil
	}
	return b.kept.Write(p)
}
