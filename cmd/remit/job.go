package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/secret"
)

// What run, resume and demo share.

func (c *cli) workFlags(cmd *cobra.Command, s *app.Settings) {
	cmd.Flags().StringVar(&s.Sandbox, "sandbox", "", "`KIND` of sandbox: auto, bubblewrap, landlock, container or none (default $REMIT_SANDBOX, else auto)")
	cmd.Flags().Var(whole(&s.Workers, 0, 1), "workers", "run `N` delegations at once (default $REMIT_WORKERS, else 8)")
	cmd.PreRun = func(*cobra.Command, []string) { c.options.Work = s }
}

// resumeFlags are the workFlags of a verb that goes on with a run.
func (c *cli) resumeFlags(cmd *cobra.Command, s *app.Settings) {
	c.workFlags(cmd, s)
	f := cmd.Flags().Lookup("sandbox")
	f.Usage = strings.Replace(f.Usage, "$REMIT_SANDBOX, else auto", "the run's own", 1)
}

func budgetFlag(cmd *cobra.Command, s *app.Settings) {
	cmd.Flags().StringArrayVar(&s.Budget, "budget", nil, "set a `LIMIT=VALUE`, such as tokens=4M, cost=20, requests=500 or time=2h; may be repeated")
}

// carryOut does the job in this process, so an interrupt ends the work too.
func (h here) carryOut(ctx context.Context, j job) (*audit.Run, error) {
	c, job := h.c, j.(*app.Job)
	c.announce(job)
	calm := context.WithoutCancel(ctx) // the last events come after an interrupt
	watching, stop := context.WithCancel(calm)
	defer stop()
	var watcher sync.WaitGroup
	// Whatever keeps the events from being read stops the run too, and is reported there.
	watcher.Go(func() { _ = c.watch(watching, h, job) })

	stopped := job.Do(ctx)
	if stopped != nil {
		defer time.AfterFunc(time.Second, stop).Stop() // the log may be what failed
	}
	watcher.Wait()
	if stopped == nil {
		return h.Run(calm, job.ID())
	}
	f, again := fault.From(stopped), fmt.Sprintf("go on with: remit resume %.8s", job.ID())
	if ctx.Err() == nil {
		return nil, f.WithHint("%s", strings.TrimPrefix(f.Hint+"; the run is kept, so "+again, "; "))
	}
	if run, err := h.Run(calm, job.ID()); err == nil && c.json {
		c.report(run)
	}
	return nil, fault.New("interrupted", "run %.8s was interrupted", job.ID()).WithHint("%s", again)
}

func (c *cli) announce(job job) {
	p := c.err
	p.line("%s %s  %s", p.paint(bold, "run"), job.ID(), p.paint(dim, "sandbox: %s", job.Sandbox()))
	c.warnOfSandbox(job.Sandbox())
}

func (c *cli) warnOfSandbox(kind string) {
	if kind == "none" {
		c.options.Warn(fault.New("sandbox_none", "commands run with no sandbox, with all the rights of this user"))
	}
}

// conclude prints the outcome of a run, or of one of its delegations.
func (c *cli) conclude(run *audit.Run, delegation string) error {
	name, status, result, failure, again := fmt.Sprintf("run %.8s", run.ID), run.Status, run.Result, run.Error, run.ID[:8]
	failed := 0
	for _, d := range run.Delegations {
		if d.ID == delegation && (d.Error != nil || run.Error == nil) {
			name, status, result, failure, again = d.ID, d.Status, d.Result, d.Error, again+" "+d.ID
		}
		if d.Status == audit.Failed {
			failed++
		}
	}
	summary := count(len(run.Delegations), "delegation")
	if failed > 0 {
		summary += fmt.Sprintf(" (%d failed)", failed)
	}
	if n := len(run.Findings); n > 0 {
		summary += ", " + count(n, "finding")
	}
	if summary += ", " + usage(run.Usage); run.Scripted {
		summary += ", scripted model"
	}
	c.err.line("%s %.8s %s: %s", c.err.paint(bold, "run"), run.ID, c.err.status(run.Status), summary)
	if c.warnOfUnused(run); c.json {
		c.report(run)
	} else if status == audit.Completed {
		c.out.line("%s", strings.TrimRight(result, "\n"))
	}
	if failure != nil {
		hint := "when that is mended, go on with: remit resume " + again
		switch failure.Code {
		case "budget_exhausted":
			_, limit, _ := strings.Cut(failure.Message, "--budget ")
			limit, _, _ = strings.Cut(limit, "=")
			hint = "go on with a higher limit: remit resume " + again + " --budget " + cmp.Or(limit, "LIMIT") + "=TOTAL"
		case "skill_withdrawn":
			hint = `after "remit skills reinstate NAME", go on with: remit resume ` + again
		}
		// The run has begun, so whatever its code says, this is a failure of the work.
		return workFailed{fault.New(failure.Code, "%s failed: %s", name, failure.Message).WithHint("%s", hint)}
	}
	if why := run.Stranded; why != nil && !status.Ended() {
		hint := "when that is mended, go on with: remit resume " + run.ID[:8]
		if why.Code == "secret_required" {
			hint = fmt.Sprintf("supply the secrets again with: remit resume %.8s --secret %s", run.ID, strings.Join(run.Secrets, " --secret "))
		}
		return workFailed{fault.New(why.Code, "no server can go on with run %.8s: %s", run.ID, why.Message).WithHint("%s", hint)}
	}
	if status != audit.Completed {
		return workFailed{fault.New(string(status), "%s was %s", name, status).WithHint("go on with: remit resume %s", again)}
	}
	return nil
}

// warnOfUnused names the secrets that a completed run never had a use for, which is mostly a grant that was forgotten.
func (c *cli) warnOfUnused(run *audit.Run) {
	for _, name := range run.Secrets {
		asked := func(d audit.Delegation) bool {
			return slices.ContainsFunc(d.Secrets, func(b event.Binding) bool { return b.Name == name })
		}
		if run.Status == audit.Completed && !slices.ContainsFunc(run.Delegations, asked) {
			c.options.Warn(fault.New("secret_unused", "the secret %s was only masked, and given to no command", name).
				WithHint("a command gets it once its agent has loaded a granted skill that declares it"))
		}
	}
}

// workFailed always ends the process with status 1.
type workFailed struct{ error }

func (w workFailed) Unwrap() error { return w.error }

// secretFlag must be called once cmd has its RunE.
func secretFlag(cmd *cobra.Command, s *app.Settings) {
	var names []string
	cmd.Flags().StringArrayVar(&names, "secret", nil, "supply the environment variable of this `NAME` as a secret; may be repeated")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if s.Secrets, err = secret.FromEnvironment(names, os.Getenv); err != nil {
			return verbError{err}
		}
		return run(cmd, args)
	}
}
