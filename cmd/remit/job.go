package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/client"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/service"
)

// What run, resume and demo share.

func (c *cli) workFlags(cmd *cobra.Command) {
	s := &c.home.Settings
	cmd.Flags().StringVar(&s.Sandbox, "sandbox", "", "`KIND` of sandbox: auto, bubblewrap, landlock, container or none (default $REMIT_SANDBOX, else auto)")
	cmd.Flags().Var(whole(&s.Workers, 0, 1), "workers", "run `N` delegations at once (default $REMIT_WORKERS, else 8)")
	cmd.PreRun = func(*cobra.Command, []string) { c.home.Options.Sandbox = &s.Sandbox }
}

// resumeFlags are the workFlags of a verb that goes on with a run.
func (c *cli) resumeFlags(cmd *cobra.Command) {
	c.workFlags(cmd)
	f := cmd.Flags().Lookup("sandbox")
	f.Usage = strings.Replace(f.Usage, "$REMIT_SANDBOX, else auto", "the run's own", 1)
}

func budgetFlag(cmd *cobra.Command, s *runner.Choices) {
	cmd.Flags().StringArrayVar(&s.Budget, "budget", nil, "set a `LIMIT=VALUE`, such as tokens=4M, cost=20, requests=500 or time=2h; may be repeated")
}

// follow shows the progress of work that has been taken on, and returns the run as it then stands.
func (c *cli) follow(ctx context.Context, at service.Service, w service.Work) (*audit.Run, error) {
	if home, local := at.(*service.Local); local {
		return c.carryOut(ctx, home, w)
	}
	err := c.Progress(ctx, at, w)
	if err == nil {
		return at.Await(ctx, w.ID, nil)
	}
	server := ""
	if c.serverFlag {
		server = " --server " + at.(*client.Client).URL()
	}
	next := fmt.Sprintf("wait for it with: remit await %.8s%s, or stop it with: remit stop %.8[1]s%[2]s", w.ID, server)
	if ctx.Err() == nil {
		return nil, fault.From(err).WithHint("run %.8s may still be at work; %s", w.ID, next)
	}
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	c.reportAsItStands(brief, at, w.ID)
	return nil, fault.New("interrupted", "no longer watching; run %.8s goes on at the server", w.ID).WithHint("%s", next)
}

// carryOut is follow for work that this process does, so that an interrupt ends it too.
func (c *cli) carryOut(ctx context.Context, home *service.Local, w service.Work) (*audit.Run, error) {
	defer context.AfterFunc(ctx, home.Host.Close)()
	calm := context.WithoutCancel(ctx) // the last events come after an interrupt
	watching, stop := context.WithCancel(calm)
	defer stop()
	var watcher sync.WaitGroup
	// Whatever keeps the events from being read stops the run too, and is reported there.
	watcher.Go(func() { _ = c.Progress(watching, home, w) })
	stopped := home.Wait(calm, w.ID)
	if stopped != nil {
		defer time.AfterFunc(time.Second, stop).Stop() // the log may be what failed
	}
	if watcher.Wait(); stopped == nil {
		return showRun(calm, home, w.ID)
	}
	f, again := fault.From(stopped), fmt.Sprintf("go on with: remit resume %.8s", w.ID)
	if ctx.Err() == nil {
		return nil, f.WithHint("%s", strings.TrimPrefix(f.Hint+"; the run is kept, so "+again, "; "))
	}
	c.reportAsItStands(calm, home, w.ID)
	return nil, fault.New("interrupted", "run %.8s was interrupted", w.ID).WithHint("%s", again)
}

func (c *cli) reportAsItStands(ctx context.Context, at service.Service, id string) {
	if run, err := showRun(ctx, at, id); err == nil && c.JSON {
		c.Report(run)
	}
}

// finish follows work to its end, and prints the outcome of the run or of the delegation that was typed.
func (c *cli) finish(ctx context.Context, at service.Service, w service.Work, typed string) (*audit.Run, error) {
	run, err := c.follow(ctx, at, w)
	if err != nil {
		return nil, err
	}
	if d, err := run.Delegation(typed); err == nil {
		typed = d.ID
	}
	return run, c.conclude(run, typed)
}

// conclude prints the outcome of a run, or of one of its delegations.
func (c *cli) conclude(run *audit.Run, delegation string) error {
	name, status, result, failure, again := fmt.Sprintf("run %.8s", run.ID), run.Status, run.Result, run.Error, run.ID[:8]
	for _, d := range run.Delegations {
		if d.ID == delegation && (d.Error != nil || run.Error == nil) {
			name, status, result, failure, again = d.ID, d.Status, d.Result, d.Error, again+" "+d.ID
		}
	}
	if c.Summary(run); c.JSON {
		c.Report(run)
	} else if status == audit.Completed {
		c.Out.Line("%s", strings.TrimRight(result, "\n"))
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

// workFailed always ends the process with status 1.
type workFailed struct{ error }

func (w workFailed) Unwrap() error { return w.error }

// secretFlag must be called once cmd has its RunE.
func secretFlag(cmd *cobra.Command, secrets *secret.Set) {
	var names []string
	cmd.Flags().StringArrayVar(&names, "secret", nil, "supply the environment variable of this `NAME` as a secret; may be repeated")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if *secrets, err = secret.FromEnvironment(names, os.Getenv); err != nil {
			return verbError{err}
		}
		return run(cmd, args)
	}
}
