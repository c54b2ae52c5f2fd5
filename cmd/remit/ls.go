package main

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
)

func (c *cli) ls() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Short:   "List the runs, newest first",
		Example: "  remit ls --json",
		Args:    arguments,
		RunE: c.inPlace(func(ctx context.Context, at place, _ []string) error {
			runs, err := at.Runs(ctx)
			switch {
			case err != nil:
				return err
			case c.json:
				c.report(runs)
			case len(runs) == 0 && c.server.URL != "":
				c.err.line("The server has no run that is yours or shared with you.")
			case len(runs) == 0:
				c.err.line(`No runs yet. Start one with "remit run", or try "remit demo".`)
			default:
				c.printRuns(runs)
			}
			return nil
		}),
	}
}

func (c *cli) printRuns(runs []*audit.Run) {
	rows := make([][]cell, len(runs))
	for i, r := range runs {
		about := brief(r.Objective, 60)
		if marks := remarks(r); len(marks) > 0 {
			about = "[" + strings.Join(marks, ", ") + "] " + about
		}
		rows[i] = []cell{
			{bold, r.ID[:8]}, {statusStyle(r.Status), string(r.Status)}, {plain, moment(r.Started)},
			{plain, strconv.Itoa(len(r.Delegations))}, {plain, about},
		}
	}
	c.out.table([]string{"RUN", "STATUS", "STARTED", "DELEGATIONS", "OBJECTIVE"}, rows)
}

// remarks are what a reader must know before taking a run at face value.
func remarks(r *audit.Run) []string {
	var marks []string
	if r.Scripted {
		marks = append(marks, "scripted")
	}
	if r.Imported != nil && r.Imported.Partial {
		marks = append(marks, "partly imported")
	} else if r.Imported != nil {
		marks = append(marks, "imported")
	}
	if r.Error != nil {
		marks = append(marks, r.Error.Code)
	}
	return marks
}

func moment(t time.Time) string {
	if t.Unix() <= 0 {
		return "unknown"
	}
	return t.Local().Format("2006-01-02 15:04")
}
