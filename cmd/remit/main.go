// Command remit runs teams of AI agents and keeps a record that can be checked.
// It holds flags only, one file per verb.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/client"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/frontend/web"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/service"
)

// headroom is never touched, so it takes no memory. It keeps the collector from
// running at every few megabytes while the heap is small, as it is during a start.
var headroom []byte

func main() {
	headroom = make([]byte, 24<<20)
	runtime.KeepAlive(headroom)
	// With a handler, a closed pipe is an error from Write, not the end of a run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as nohup leaves it
		stops = append(stops, syscall.SIGHUP)
	}
	ctx, restore := signal.NotifyContext(context.Background(), stops...)
	context.AfterFunc(ctx, restore) // a second signal ends the process at once
	cobra.EnableCommandSorting = false
	os.Exit(newCLI(os.Stdout, os.Stderr).main(ctx, os.Args[1:]))
}

// cli is what every verb shares.
type cli struct {
	*terminal.Screen
	home service.Home
	// verb is the command that runs, as in "remit skills ls".
	verb string
	// server has a URL if the work goes to a named one, and serverFlag says that a flag named it.
	server     client.Options
	serverFlag bool
}

func newCLI(stdout, stderr io.Writer) *cli {
	c := &cli{Screen: terminal.New(stdout, stderr), home: service.Home{Trace: web.WriteTrace}}
	c.home.Options.Warn, c.home.Options.Detached = c.Warn, true
	return c
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "remit",
		Short: "Run teams of AI agents, with frozen skills and a record that can be checked",
		Long: "Remit runs teams of AI agents for work that must be accounted for.\n\n" +
			"RUN is a run's id, a unique prefix of it, or \"last\". State is kept in $REMIT_HOME.",
		Example:       "  remit demo\n  remit run \"Review the session handling\" --model anthropic/MODEL --workspace ./shop",
		SilenceErrors: true, SilenceUsage: true, Args: noSuchVerb,
	}
	root.SetOut(c.Out.W)
	root.SetErr(c.Err.W)
	root.PersistentFlags().BoolVar(&c.JSON, "json", false, "print the result as JSON")
	version := root.Flags().Bool("version", false, `do what "remit version" does`)
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*version {
			return cmd.Help()
		}
		c.printVersion()
		return nil
	}
	root.SetFlagErrorFunc(plainFlagError)
	c.serverFlags(root)
	for _, group := range []struct {
		title string
		verbs []*cobra.Command
	}{
		{"Work", []*cobra.Command{c.demo(), c.run(), c.resume(), c.fork()}},
		{"Steer", []*cobra.Command{c.await(), c.message(), c.cancel(), c.stop(), c.approve(), c.deny(), c.scope()}},
		{"Serve", append(c.nodeVerbs(), c.mcp(), c.tokens(), c.share())},
		{"Look", []*cobra.Command{c.ls(), c.show(), c.trace(), c.requests(), c.events(), c.diff(), c.compare()}},
		{"Report", []*cobra.Command{c.findings(), c.reportVerb(), c.retest()}},
		{"Prove", []*cobra.Command{c.verify(), c.replay(), c.export(), c.stamp()}},
		{"Library", c.libraryVerbs()},
		{"Keep", []*cobra.Command{c.importVerb(), c.check(), c.backup(), c.restore(), c.rm()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, verb := range group.verbs {
			verb.GroupID = group.title
			root.AddCommand(verb)
		}
	}
	root.AddCommand(c.doctor(), c.models(), c.schema(), c.version())
	adoptBuiltIns(root)
	c.completions(root)
	return root
}

// adoptBuiltIns gives cobra's own verbs examples, and makes them refuse what they do not know.
func adoptBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  remit help skills install"
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				verb, rest, _ := root.Find(topic) // it fails only where a verb does not check its arguments
				return noSuchVerb(verb, rest)
			}
		case "completion":
			cmd.Long = `Print a script that completes commands, runs, agents and skills. "remit completion SHELL --help" says where it goes.`
			cmd.Example = "  remit completion bash > ~/.remit.bash    # and in ~/.bashrc: . ~/.remit.bash"
			cmd.Args, cmd.RunE = noSuchVerb, func(*cobra.Command, []string) error {
				return errors.New("the shell is missing: give bash, zsh, fish or powershell")
			}
			for _, shell := range cmd.Commands() {
				shell.Example = "  " + shell.CommandPath() + " > remit." + shell.Name()
			}
		}
	}
}

// usageCodes are the errors that mean a wrong command line.
var usageCodes = []string{"usage", "objective_missing", "message_missing", "model_missing", "model_invalid", "sandbox_invalid", "secret_invalid", "secret_unset", "server_invalid", "server_unsupported"}

// verbError is an error from a verb's work. Any other is cobra's, about the command line.
type verbError struct{ error }

func (e verbError) Unwrap() error { return e.error }

func (c *cli) main(ctx context.Context, args []string) int {
	root := c.root()
	root.SetArgs(args)
	verb, err := root.ExecuteContextC(ctx)
	if err == nil {
		err = c.Out.Failed
	} else if _, ran := errors.AsType[verbError](err); !ran {
		c.JSON = c.JSON || slices.Contains(args, "--json")
		err = fault.New("usage", "%s", strings.Join(strings.Fields(err.Error()), " ")).WithHint("see: %s --help", verb.CommandPath())
	}
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return 0
	}
	f := fault.From(err)
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		f = fault.New("interrupted", "stopped by a signal")
	}
	if c.JSON && !c.Reported {
		c.Report(map[string]any{"error": map[string]string{"code": f.Code, "message": f.Text()}})
	}
	c.Error(f)
	switch _, failed := errors.AsType[workFailed](err); {
	case failed:
		return 1
	case f.Code == "interrupted":
		return 130
	case slices.Contains(usageCodes, f.Code):
		return 2
	}
	return 1
}

// action adapts a verb's work to cobra.
func action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := work(cmd.Context(), args); err != nil {
			return verbError{err}
		}
		return nil
	}
}

// withHome is for a verb that no server can do.
func (c *cli) withHome(work func(*app.App) error) error {
	if c.server.URL != "" {
		return c.unserved()
	}
	a, err := app.Open(c.home.Options)
	if err != nil {
		return err
	}
	err = work(a)
	if closed := a.Close(); closed != nil && err == nil {
		c.Warn(closed) // the work is done and stored
	}
	return err
}
