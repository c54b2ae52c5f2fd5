package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/doctor"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func TestEveryCommandHasAnExampleThatItAccepts(t *testing.T) {
	commands, words := regexp.MustCompile(`\bremit ((?:"[^"]*"|'[^']*'|[^|>&#\n])*)`), regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		assert.Contains(t, cmd.Example, cmd.CommandPath())
		for _, example := range commands.FindAllStringSubmatch(cmd.Example, -1) {
			verb, args, err := newCLI(io.Discard, io.Discard).root().Find(words.FindAllString(example[1], -1))
			require.NoError(t, err, example[0])
			require.NoError(t, verb.ParseFlags(args), example[0])
			assert.NoError(t, verb.ValidateArgs(verb.Flags().Args()), example[0])
			assert.NoError(t, verb.ValidateRequiredFlags(), example[0])
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newCLI(io.Discard, io.Discard).root())
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	u := newUser(t, "openai", func(model.Request) (model.Reply, error) { return modeltest.Say("Done."), nil })
	offered := func(args ...string) (values []string) {
		for line := range strings.Lines(u.in(u.home, append([]string{"__complete"}, args...)...).stdout) {
			if value, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); !strings.HasPrefix(value, ":") {
				assert.NotContains(t, line, "\x1b")
				values = append(values, value)
			}
		}
		return values
	}
	assert.Empty(t, offered("show", ""))
	assert.NoDirExists(t, u.home)
	id := parse[audit.Run](t, u.in(u.home, "run", "Clear\x1b[2J\nit", "--agent", "web", "--workspace", u.workspace, "--sandbox", "none", "--json").stdout).ID
	assert.Equal(t, []string{"last", id[:8]}, offered("show", ""))
	assert.Equal(t, []string{id[:8]}, offered("verify", id[:3]))
	assert.Equal(t, []string{"D-001"}, offered("cancel", "last", ""))
	assert.Empty(t, offered("message", "last", "D-001", ""))
	assert.Equal(t, []string{"web", "web-live"}, offered("run", "--agent", "we"))
	assert.Equal(t, []string{"injection-tracing"}, offered("agents", "grant", "web", "other", "inj"))
	assert.Equal(t, []string{"injection-tracing"}, offered("skills", "show", "inj"))
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	examine := func(u *user, status int, args ...string) map[string]doctor.Diagnosis {
		got := u.in(u.home, append([]string{"doctor", "--json"}, args...)...)
		assert.Equal(t, status, got.status, got.stdout)
		found := map[string]doctor.Diagnosis{}
		for _, d := range parse[checkup](t, got.stdout).Checks {
			if found[d.Part] = d; d.Error != nil {
				assert.NotEmpty(t, d.Error.Hint, d.Part)
			}
		}
		return found
	}
	able := newUser(t, "anthropic", func(req model.Request) (model.Reply, error) {
		if len(req.Messages) > 1 {
			return modeltest.Say("Done."), nil
		}
		_, word, _ := strings.Cut(req.Messages[0].Text, "The word is ")
		return modeltest.Call("ping", `{"word":"`+word+`"}`), nil
	})
	found := examine(able, 0)
	assert.Contains(t, found["model"].Found, "called a tool")
	assert.Contains(t, found["sandbox"].Found, "a command ran under")
	assert.Len(t, able.server.Requests(), 2)

	unable := newUser(t, "openai", func(model.Request) (model.Reply, error) { return modeltest.Say("I would call ping."), nil })
	write(t, filepath.Join(unable.home, "agents", "sailor.yaml"), "description: Sails.\nskills: [knots]\n")
	found = examine(unable, 1, "--sandbox", "glass")
	assert.Equal(t, "model_tools_unsupported", found["model"].Error.Code)
	assert.Equal(t, "sandbox_invalid", found["sandbox"].Error.Code)
	assert.Equal(t, "skill_not_found", found["library"].Warnings[0].Code)

	able.home = filepath.Join(os.DevNull, "home")
	found = examine(able, 1, "--sandbox", "none")
	assert.Equal(t, "home_unusable", found["disk"].Error.Code)
	assert.Nil(t, found["model"].Error)
}
