package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func commandTree() *cobra.Command {
	root := newCLI(io.Discard, io.Discard).root()
	root.InitDefaultHelpCmd()
	return root
}

// TestBaselineOfTheCommands makes the page of flags the baseline, so that it is never out of date.
func TestBaselineOfTheCommands(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Every command and flag\n\n`./task baselines` writes this page from the program. [Commands](commands.md) leads to what each is for, and `remit COMMAND --help` has examples. The flags of `remit` itself go with every command.\n")
	plain := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`)
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		fmt.Fprintf(&page, "\n## `%s`\n\n%s.\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), plain.Replace(cmd.Short))
		if len(cmd.Aliases) > 0 {
			fmt.Fprintf(&page, "Also `%s`.\n", strings.Join(cmd.Aliases, "`, `"))
		}
		if cmd.HasAvailableLocalFlags() {
			page.WriteString("\n| Flag | Type | Default | Does |\n|---|---|---|---|\n")
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			name, value := "`--"+f.Name+"`", f.DefValue
			if f.Shorthand != "" {
				name += ", `-" + f.Shorthand + "`"
			}
			if slices.Contains([]string{"false", "[]", "0", "0s"}, value) {
				value = ""
			}
			if _, usage := pflag.UnquoteUsage(f); !f.Hidden {
				fmt.Fprintf(&page, "| %s | %s | %s | %s |\n", name, f.Value.Type(), value, plain.Replace(usage))
			}
		})
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				visit(sub)
			}
		}
	}
	visit(commandTree())
	doctest.Baseline(t, "docs/flags.md", page.String())
}

var (
	shellBlock = regexp.MustCompile("(?ms)^```(?:sh|console|ini)\n(.*?)^```")
	typed      = regexp.MustCompile(`(?m)(?:^|[ (]|\./|bin/)remit ((?:"[^"]*"|'[^']*'|[^|>&#;)\n])*)`)
	mentioned  = regexp.MustCompile("`remit ([a-z-][^`|>]*)")
	shellWord  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
)

func TestTheManualShowsOnlyCommandsThatExist(t *testing.T) {
	t.Parallel()
	var lines int
	for _, page := range slices.DeleteFunc(doctest.Pages(t), func(page string) bool { return page == "docs/flags.md" }) {
		text := doctest.Read(t, page)
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			for _, line := range typed.FindAllStringSubmatch(strings.ReplaceAll(block[1], "\\\n", " "), -1) {
				if lines++; strings.TrimSpace(line[1]) != "" {
					assert.NoError(t, accepted(shellWord.FindAllString(line[1], -1)), "%s: %s", page, line[0])
				}
			}
		}
		// A sentence may leave out arguments and values, but not make up a verb or a flag.
		for _, mention := range mentioned.FindAllStringSubmatch(text, -1) {
			verb, args, err := commandTree().Find(shellWord.FindAllString(mention[1], -1))
			if !assert.NoError(t, err, "%s: %s", page, mention[0]) {
				continue
			}
			verb.InitDefaultHelpFlag()
			for i, arg := range args {
				if name, isFlag := strings.CutPrefix(strings.Trim(arg, "[]"), "--"); isFlag {
					assert.NotNil(t, verb.Flag(strings.Split(name, "=")[0]), "%s: %s", page, mention[0])
				} else if i == 0 && verb.HasSubCommands() && arg == strings.ToLower(arg) {
					assert.NoError(t, verb.ValidateArgs(args[:1]), "%s: %s", page, mention[0])
				}
			}
		}
	}
	assert.Greater(t, lines, 80, "the pattern no longer finds the commands")
}

func accepted(words []string) error {
	verb, args, err := commandTree().Find(words)
	if err != nil {
		return err
	}
	if err := verb.ParseFlags(args); err != nil {
		return err
	}
	if err := verb.ValidateArgs(verb.Flags().Args()); err != nil {
		return err
	}
	return verb.ValidateRequiredFlags()
}

// TestTheREADME types its commands in order. Those that serve are ended once they have printed their URL.
func TestTheREADME(t *testing.T) {
	t.Parallel()
	u := newUser(t, "anthropic", func(req model.Request) (model.Reply, error) {
		if _, word, ping := strings.Cut(req.Messages[0].Text, "The word is "); ping && len(req.Messages) == 1 {
			return modeltest.Call("ping", `{"word":"`+word+`"}`), nil
		}
		return modeltest.Say("The sessions are sound."), nil
	})
	write(t, filepath.Join(u.workspace, "shop", "app.py"), "print('shop')\n")
	var printed string
	for _, line := range regexp.MustCompile(`(?m)^remit .*$`).FindAllString(doctest.Read(t, "README.md"), -1) {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", "exec "+line)
		cmd.Dir, cmd.Env = u.workspace, u.command().Env
		var stderr strings.Builder
		cmd.Stderr = &stderr
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		serves := strings.HasPrefix(line, "remit demo") || strings.HasPrefix(line, "remit serve")
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if printed += lines.Text() + "\n"; serves && strings.Contains(lines.Text(), "token=") {
				require.NoError(t, cmd.Process.Signal(os.Interrupt))
			}
		}
		require.NoError(t, cmd.Wait(), "%s: %s", line, &stderr)
	}
	for _, want := range []string{"8 findings", "called a tool", "The sessions are sound.", "verified and sealed"} {
		assert.Contains(t, printed, want)
	}
	assert.FileExists(t, filepath.Join(u.workspace, "report.html"))
}
