package broker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/sandbox"
)

func TestJustPastEachLimit(t *testing.T) {
	box, err := sandbox.New(t.Context(), string(sandbox.None), sandbox.Limits{})
	require.NoError(t, err)
	shell := func(t *testing.T, i config.Integration) *Broker {
		i.Name, i.Command = "shell", "sh"
		return &Broker{Integration: i, Sandbox: box, Home: t.TempDir(), Scratch: t.TempDir()}
	}
	scriptOf := func(format string) doctest.Attempt {
		return func(t *testing.T, n int) doctest.Step {
			return serving(shell(t, config.Integration{}), fmt.Sprintf(format, n), "")
		}
	}

	// loggingIn gives the output of a login, which has its usual time for a timeout of 0.
	loggingIn := func(t *testing.T, script string, timeout time.Duration) doctest.Step {
		b := shell(t, config.Integration{Login: []string{"-c", script}})
		login, err := b.NewLogin()
		require.NoError(t, err)
		b.Timeout = cmp.Or(timeout, b.Timeout)
		return func(ctx context.Context) string {
			login.Run(ctx)
			return login.State().Output
		}
	}
	doctest.Limits{
		"An integration's output": {Exact: true, Try: scriptOf("head -c %d /dev/zero")},
		"An integration's errors": {Try: scriptOf("head -c %d /dev/zero >&2")},
		"An integration's time for a call †": {Costly: true, Try: scriptOf("sleep %d"), Lowered: func(t *testing.T) doctest.Step {
			return serving(shell(t, config.Integration{Timeout: 50 * time.Millisecond}), "sleep 1", "")
		}},
		"Arguments of an integration's call under bubblewrap, with the sandbox's own": {Try: func(t *testing.T, n int) doctest.Step {
			b := shell(t, config.Integration{})
			b.Record = func(...event.Data) error { return nil }
			b.Sandbox, err = sandbox.New(t.Context(), string(sandbox.Bubblewrap), sandbox.Limits{})
			require.NoError(t, err)
			return func(ctx context.Context) string {
				return string(b.Serve(ctx, slices.Repeat([]string{"a"}, n), strings.NewReader("")).Stderr)
			}
		}},
		"An integration's time for a login": {
			Costly:  true,
			Try:     func(t *testing.T, n int) doctest.Step { return loggingIn(t, fmt.Sprint("sleep ", n), 0) },
			Lowered: func(t *testing.T) doctest.Step { return loggingIn(t, "sleep 1", 50*time.Millisecond) },
		},
		"Output of an integration's status or login": {Exact: true, Try: func(t *testing.T, n int) doctest.Step {
			return loggingIn(t, fmt.Sprintf("yes | head -c %d", n), 0)
		}},
		"An integration's `mask` file": {Exact: true, Try: func(t *testing.T, n int) doctest.Step {
			b := shell(t, config.Integration{Mask: []string{"token"}})
			require.NoError(t, os.MkdirAll(b.home(), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(b.home(), "token"), []byte(strings.Repeat("x", n)), 0o600))
			return serving(b, "true", "")
		}},
		"An integration's input that the log keeps": {Exact: true, Try: func(t *testing.T, n int) doctest.Step {
			return serving(shell(t, config.Integration{}), "wc -c", strings.Repeat("x", n))
		}},
	}.Test(t)
}

// serving gives what the caller is told, and then the input as it is recorded.
func serving(b *Broker, script, input string) doctest.Step {
	return func(ctx context.Context) string {
		var ended event.IntegrationEnded
		b.Record = func(all ...event.Data) error {
			ended, _ = all[0].(event.IntegrationEnded)
			return nil
		}
		answer := b.Serve(ctx, []string{"-c", script}, strings.NewReader(input))
		return string(answer.Stderr) + ended.Input
	}
}
