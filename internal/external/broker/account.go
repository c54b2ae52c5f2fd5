package broker

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/secret"
)

const (
	loginTimeout = 15 * time.Minute
	// maxShownBytes bounds what an operator is shown of a status or a login.
	maxShownBytes = 64 << 10
)

// Status is what a tool says of its account.
type Status struct {
	OK     bool   `json:"ok" jsonschema_description:"The command exited with 0."`
	Output string `json:"output"`
}

// CheckStatus runs the integration's status command, which is an admin's, and so is held to no rule.
func (b *Broker) CheckStatus(ctx context.Context) (Status, error) {
	if len(b.Status) == 0 {
		return Status{}, b.lacks("status")
	}
	masks, err := b.withCredentials(b.Secrets.HidingLiterals(b.Env))
	if err != nil {
		return Status{}, err
	}
	answer, err := b.run(ctx, b.Status, strings.NewReader(""))
	if err == nil { // the tool may have renewed its tokens
		masks, err = b.withCredentials(masks)
	}
	if err != nil {
		return Status{}, err
	}
	return Status{answer.Status == 0, shown(masks, string(answer.Stdout)+string(answer.Stderr))}, nil
}

func (b *Broker) lacks(key string) error {
	return fault.New("integration_unmanaged", "the integration %q has no %s command", b.Name, key).WithHint("give its arguments as %q in config.yaml", key)
}

// shown cuts only what has been masked.
func shown(masks secret.Set, output string) string {
	if output = masks.Mask(output); len(output) > maxShownBytes {
		output = output[:maxShownBytes] + "\n[the rest is cut]\n"
	}
	return strings.ToValidUTF8(output, "")
}

// LoginState is a login as it stands.
type LoginState struct {
	Running bool   `json:"running"`
	Output  string `json:"output"`
	Exit    *int   `json:"exit,omitempty" jsonschema_description:"Set once it has ended. 0 is success."`
}

// Login is one run of an integration's login command. It is safe for concurrent use.
type Login struct {
	mu     sync.Mutex
	broker *Broker
	masks  secret.Set
	output []byte // not masked
	state  LoginState
}

// NewLogin prepares one, in the home of the Broker's user, or with none in the shared home. It takes b over.
func (b *Broker) NewLogin() (*Login, error) {
	if len(b.Login) == 0 {
		return nil, b.lacks("login")
	}
	if err := Check(b.Integration, b.Secrets); err != nil {
		return nil, err
	}
	// A user's runs go on with the shared home until a first login has succeeded.
	if own, exists := b.ownHome(); b.User != "" && own == "" {
		return nil, fault.New("user_not_found", "%.80q is not a user's name", b.User)
	} else if b.User != "" && !exists {
		b.staged = filepath.Join(filepath.Dir(own), ".login", filepath.Base(own))
		if err := disk.RemoveAll(b.staged); err != nil {
			return nil, err
		}
	}
	masks, err := b.withCredentials(b.Secrets.HidingLiterals(b.Env))
	l := &Login{broker: b, masks: masks, state: LoginState{Running: true}}
	b.watch, b.Timeout = l, loginTimeout
	return l, err
}

// Run returns once the command has ended.
func (l *Login) Run(ctx context.Context) {
	b := l.broker
	answer, err := b.run(ctx, b.Login, strings.NewReader(""))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh()
	if b.staged != "" {
		if own, _ := b.ownHome(); err == nil && answer.Status == 0 {
			err = os.Rename(b.staged, own)
		}
		_ = disk.RemoveAll(b.staged) // the next login tries again
	}
	if err != nil {
		answer = b.failure(err)
		l.state.Output += string(answer.Stderr)
	}
	l.state.Running, l.state.Exit, l.output, l.masks, l.broker = false, &answer.Status, nil, secret.Set{}, nil
}

// Write takes the command's output.
func (l *Login) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.output) < maxOutputBytes {
		l.output = append(l.output, p...)
	}
	return len(p), nil
}

// State has the output so far, masked for the credentials that the tool has by now.
func (l *Login) State() LoginState {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state.Running {
		l.refresh()
	}
	return l.state
}

func (l *Login) refresh() {
	if masks, err := l.broker.withCredentials(l.masks); err != nil {
		l.state.Output = string(l.broker.failure(err).Stderr)
	} else {
		l.state.Output = shown(masks, string(l.output))
	}
}
