package main

import (
	"bufio"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) rm() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "rm RUN",
		Short: "Erase a run from the home for good, and leave a tombstone",
		Long: "It erases the run's events, its files, and the skills and outputs that no other run uses.\n" +
			"A tombstone keeps the id, the last hash, and when and by whom it was removed.\n" +
			"Exports and backups that were made earlier still hold the run.",
		Example: "  remit rm 3f2a\n  remit rm 3f2a --yes",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			if !yes {
				if err := c.confirmRemoval(ctx, at, args[0]); err != nil {
					return err
				}
			}
			slow, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			defer cancel()
			hush := aside(slow, func() {
				c.Err.Line(`Erasing run %.8s. If this is cut short, "remit check" finishes it.`, args[0])
			})
			removal, err := service.RemoveRun.Call(ctx, at, theRun(args))
			if hush(); err != nil {
				return err
			}
			if t := removal.Tombstone; c.JSON {
				c.Report(removal)
			} else {
				c.Out.Line("Removed run %s, and erased %s and %s.", t.Run, format.Count(removal.Erased.Commits, "commit"), format.Count(removal.Erased.Objects, "object"))
				if t.Head.Hash != "" {
					c.Out.Line("Its last hash was %s.", t.Head.Hash)
				}
			}
			if len(removal.Forks) > 0 {
				c.Warn(fault.New("forks_remain", "these forks of it remain, each with a copy of a delegation's task and conversation: %s", strings.Join(removal.Forks, ", ")).WithHint("remove each that must go too"))
			}
			if c.warnOfCopies(removal.Erased); removal.Erased.Unfinished != nil {
				return removal.Erased.Unfinished
			}
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

func (c *cli) confirmRemoval(ctx context.Context, at service.Service, id string) error {
	var about string
	switch run, err := showRun(ctx, at, id); fault.Code(err) {
	case "":
		about = string(run.Status) + ": " + terminal.Brief(run.Objective, 60)
	case "run_removed":
		return nil // it has been decided
	default:
		about = fault.Code(err)
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return fault.New("usage", "run %.8s would be erased for good, and there is no terminal to ask on", id).WithHint("if you mean it: remit rm %.8s --yes", id)
	}
	c.Ask("Erase run %.8s (%s) for good? [y/N] ", id, about)
	answer := make(chan string, 1)
	go func() { // a read of the terminal cannot be cancelled, and ends with the process
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case said := <-answer:
		if !slices.Contains([]string{"y", "yes"}, said) {
			return fault.New("cancelled", "run %.8s was not removed", id)
		}
		return nil
	}
}

func (c *cli) warnOfCopies(erased eventlog.Erasure) {
	for _, path := range erased.SetAside {
		c.Warn(fault.New("block_set_aside", "%s, the copy of a damaged file, was deleted too, since it could hold a removed run's text", path))
	}
}

// reportErasure tells of an erasure that another verb took up.
func (c *cli) reportErasure(erased *eventlog.Erasure) {
	if erased == nil {
		return
	}
	if c.warnOfCopies(*erased); erased.Unfinished != nil {
		c.Warn(erased.Unfinished)
	} else {
		c.Err.Line("Finished erasing %s.", format.Count(len(erased.Runs), "removed run"))
	}
}
