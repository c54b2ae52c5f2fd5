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

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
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
		PreRun:  func(*cobra.Command, []string) { c.options.Log.Thorough = true },
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			if !yes {
				if err := c.confirmRemoval(ctx, at, args[0]); err != nil {
					return err
				}
			}
			slow, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			defer cancel()
			hush := aside(slow, func() {
				c.err.line(`Erasing run %.8s. A long run takes minutes; if this is cut short, "remit check" finishes it.`, args[0])
			})
			removal, err := at.Remove(ctx, args[0], "")
			if hush(); err != nil {
				return err
			}
			if t := removal.Tombstone; c.json {
				c.report(removal)
			} else {
				c.out.line("Removed run %s, and erased %s and %s.", t.Run, count(removal.Erased.Commits, "commit"), count(removal.Erased.Objects, "object"))
				if t.Head.Hash != "" {
					c.out.line("Its last hash was %s.", t.Head.Hash)
				}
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

func (c *cli) confirmRemoval(ctx context.Context, at place, id string) error {
	var about string
	switch run, err := at.Run(ctx, id); fault.Code(err) {
	case "":
		about = string(run.Status) + ": " + brief(run.Objective, 60)
	case "run_removed":
		return nil // it has been decided
	default:
		about = fault.Code(err)
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return fault.New("usage", "run %.8s would be erased for good, and there is no terminal to ask on", id).WithHint("if you mean it: remit rm %.8s --yes", id)
	}
	c.err.write(string(c.err.paint(bold, "Erase run %.8s (%s) for good? [y/N] ", id, about)), nil)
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

func (c *cli) warnOfCopies(erased app.Erasure) {
	for _, path := range erased.SetAside {
		c.options.Warn(fault.New("block_set_aside", "%s, the copy of a damaged block, was deleted too, since it could hold a removed run's text", path))
	}
}

// reportErasure tells of an erasure that another verb took up.
func (c *cli) reportErasure(erased *app.Erasure) {
	if erased == nil {
		return
	}
	if c.warnOfCopies(*erased); erased.Unfinished != nil {
		c.options.Warn(erased.Unfinished)
	} else {
		c.err.line("Finished erasing %s.", count(len(erased.Runs), "removed run"))
	}
}
