package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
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

// generated heads the part of docs/commands.md that is written from the program.
const generated = "\n## Every command\n"

// TestBaselineOfTheCommands makes the list of commands the baseline, so that it is never out of date.
// A flag that several commands have in the same words is described once.
func TestBaselineOfTheCommands(t *testing.T) {
	plain := strings.NewReplacer("<", `\<`, "*", `\*`)
	type flag struct{ name, text string }
	var commands []*cobra.Command
	flags, uses := map[*cobra.Command][]flag{}, map[flag]int{}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		commands = append(commands, cmd)
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				one := flag{"`--" + f.Name + "`", plain.Replace(flagText(f))}
				flags[cmd] = append(flags[cmd], one)
				uses[one]++
			}
		})
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				visit(sub)
			}
		}
	}
	visit(commandTree())

	// A name has one shared description: that which the most commands give it.
	shared := map[string]flag{}
	for _, cmd := range commands {
		for _, f := range flags[cmd] {
			if uses[f] > max(1, uses[shared[f.name]]) {
				shared[f.name] = f
			}
		}
	}

	var page strings.Builder
	intro, _, _ := strings.Cut(doctest.Read(t, "docs/commands.md"), generated)
	page.WriteString(intro + generated + "\n`./task baselines` writes the rest of this page from the program. A flag that is only named is a [shared flag](#shared-flags). `--json`, `--server` and `--server-ca` go with every command, and the `--workspace` of a group such as `skills` with each command in it.\n")
	for _, cmd := range commands {
		fmt.Fprintf(&page, "\n### `%s`\n\n%s.", strings.TrimSuffix(cmd.UseLine(), " [flags]"), plain.Replace(cmd.Short))
		if len(cmd.Aliases) > 0 {
			fmt.Fprintf(&page, " Also `%s`.", strings.Join(cmd.Aliases, "`, `"))
		}
		var named []string
		var own string
		for _, f := range flags[cmd] {
			if shared[f.name] == f {
				named = append(named, f.name)
			} else {
				own += "\n- " + f.name + f.text
			}
		}
		if len(named) > 0 {
			fmt.Fprintf(&page, " Takes %s.", strings.Join(named, ", "))
		}
		page.WriteString("\n")
		if own != "" {
			page.WriteString(own + "\n")
		}
	}
	page.WriteString("\n## Shared flags\n\n")
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		page.WriteString("- " + name + shared[name].text + "\n")
	}
	doctest.Baseline(t, "docs/commands.md", page.String())
}

// flagText is what follows a flag's name. It leaves out the types that the usage makes plain:
// a string has a word in capitals for its value, and a switch has none.
func flagText(f *pflag.Flag) (text string) {
	if f.Shorthand != "" {
		text = ", `-" + f.Shorthand + "`"
	}
	switch kind := strings.Replace(f.Value.Type(), "stringSlice", "list", 1); {
	case !slices.Contains([]string{"", "false", "[]", "0", "0s"}, f.DefValue):
		text += " (" + kind + ", " + f.DefValue + " by default)"
	case !slices.Contains([]string{"bool", "string", "func", "stringArray"}, kind):
		text += " (" + kind + ")"
	}
	_, usage := pflag.UnquoteUsage(f)
	return text + ": " + usage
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
	for _, page := range doctest.Pages(t) {
		text, _, _ := strings.Cut(doctest.Read(t, page), generated)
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
