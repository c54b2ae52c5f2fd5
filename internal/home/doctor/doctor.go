// Package doctor tries each thing that a run needs, and says how to mend what fails.
package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/external/mcpclient"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
)

// Diagnosis is what the check of one part found. Each error's hint is its fix.
type Diagnosis struct {
	Part     string         `json:"part"`
	Found    string         `json:"found,omitempty"`
	Error    *fault.Error   `json:"error,omitempty"` // why runs would fail
	Warnings []*fault.Error `json:"warnings,omitempty"`
}

func (d *Diagnosis) warn(err error) { d.Warnings = append(d.Warnings, fault.From(err)) }

// patient is a home that has not been opened.
type patient struct{ *runner.Runner }

// Diagnose tries each thing that a run with these settings needs, whatever became of the ones before.
func Diagnose(ctx context.Context, opts app.Options, s runner.Settings, each func(Diagnosis)) error {
	home, err := app.New(opts)
	if err != nil {
		return err
	}
	a := patient{&runner.Runner{App: home, Settings: s}}
	type check struct {
		part, fix string // for an error that has no fix of its own
		try       func(context.Context, *Diagnosis) error
	}
	checks := []check{
		{"settings", "mend config.yaml", a.trySettings},
		{"disk", "set REMIT_HOME to a folder that you can write, on a local file system", a.tryDisk},
		{"log", "see: remit check", a.tryLog},
		{"sandbox", "install bubblewrap", a.trySandbox},
		{"model", "check the model's name, its key and its server's address", a.tryModel},
		{"library", "see: remit skills ls, and remit agents ls", a.tryLibrary},
	}
	if app.InCluster(opts) {
		checks[2] = check{"cluster", "check that the NATS servers are running, and can be reached from here", a.tryLog}
	}
	for _, c := range checks {
		d := Diagnosis{Part: c.part}
		if err := c.try(ctx, &d); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			d.Error = fault.From(err)
		}
		for _, f := range append(d.Warnings, d.Error) {
			if f != nil {
				f.Hint = cmp.Or(f.Hint, c.fix)
			}
		}
		each(d)
	}
	return nil
}

func (a patient) trySettings(_ context.Context, d *Diagnosis) (err error) {
	if a.Config, err = config.Load(a.Dir); err != nil {
		return err
	}
	d.Found = "the home is " + a.Dir
	_, err = a.Slots()
	return err
}

// The free space below which a run soon fails, and below which a long one may.
const (
	leastFree = 64 << 20
	ampleFree = 1 << 30
)

func (a patient) tryDisk(_ context.Context, d *Diagnosis) error {
	if err := os.MkdirAll(a.Dir, 0o700); err != nil {
		return fault.New("home_unusable", "%w", err)
	}
	probe, began := filepath.Join(a.Dir, ".doctor-"+rand.Text()), time.Now()
	err := disk.Write(probe, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 4096))
		return err
	})
	if err != nil {
		return err
	}
	took := time.Since(began)
	var stat syscall.Statfs_t
	if err := errors.Join(os.Remove(probe), syscall.Statfs(a.Dir, &stat)); err != nil {
		return err
	}
	free := stat.Bavail * uint64(stat.Bsize)
	d.Found = fmt.Sprintf("%.1f GiB free; a durable write took %s", float64(free)/(1<<30), took.Round(100*time.Microsecond))
	const fix = `free some space, erase old runs with "remit rm", or move REMIT_HOME`
	switch {
	case disk.SpaceOf(a.Dir).Free < leastFree:
		return fault.New("disk_full", "only %d MiB are free", free>>20).WithHint(fix)
	case disk.SpaceOf(a.Dir).Free < ampleFree:
		d.warn(fault.New("disk_low", "only %d MiB are free", free>>20).WithHint(fix))
	}
	return nil
}

func (a patient) tryLog(ctx context.Context, d *Diagnosis) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, fault.New("log_unavailable", "the log does not answer"))
	defer cancel()
	open, err := app.Open(a.Options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, open.Close()) }()
	if open.Log.Cluster == nil {
		runs, err := open.IDs(ctx)
		d.Found = format.Count(len(runs), "run")
		return err
	}
	cluster, err := host.New(open, a.Settings).Nodes(ctx)
	if err != nil {
		return err
	}
	return tryNodes(cluster, d)
}

func (a patient) trySandbox(ctx context.Context, d *Diagnosis) error {
	box, err := a.OpenSandbox(ctx, a.ChosenSandbox(a.Sandbox))
	if err != nil {
		return err
	}
	if image := a.Getenv("REMIT_IMAGE"); box.Kind() == sandbox.Container && image == "" {
		d.Found = "a container engine answers; REMIT_IMAGE names no image to try"
		return nil
	} else if box, err = box.In(ctx, image); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(a.Dir, ".doctor-") // where a run's folders are
	if err != nil {
		dir, err = os.MkdirTemp("", "remit-") // the check of the disk has reported the home
	}
	if err != nil {
		return fault.New("home_unusable", "no folder can be made for a command: %w", err).WithHint("set REMIT_HOME to a folder that you can write")
	}
	defer func() { _ = disk.RemoveAll(dir) }() // what is left does no harm
	mounts := sandbox.Mounts{Output: filepath.Join(dir, "output"), Scratch: filepath.Join(dir, "scratch")}
	if err := errors.Join(os.Mkdir(mounts.Output, 0o700), os.Mkdir(mounts.Scratch, 0o700)); err != nil {
		return err
	}
	exit, err := box.Run(ctx, sandbox.Command{Script: "echo ran > proof", Mounts: mounts})
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(mounts.Output, "proof")); err != nil {
		return fault.New("sandbox_unavailable", "under %s, a command that writes one file wrote none, and ended with status %d", box.Kind(), exit.Status)
	}
	d.Found = fmt.Sprintf("a command ran under %s", box.Kind())
	if box.Kind() == sandbox.None {
		d.Found = "a command ran"
		d.warn(fault.New("sandbox_none", "commands run with no sandbox, with all the rights of this user").WithHint("set the sandbox to auto"))
	} else if err := box.CanScope(); err != nil {
		d.warn(err)
	}
	return a.tryTools(box, d)
}

func (a patient) tryTools(box *sandbox.Sandbox, d *Diagnosis) error {
	user := a.Getenv("HOME")
	tools := a.Config.ToolsOf(user)
	if dropped := sandbox.Dropped(tools); len(dropped) > 0 && box.Kind() != sandbox.None && box.Kind() != sandbox.Container {
		d.Found += fmt.Sprintf(`; unless they are under "tools", commands lack these of your PATH: %s`, strings.Join(dropped, ", "))
	}
	return sandbox.CheckTools(tools, a.Dir, []string{user})
}

func (a patient) tryLibrary(ctx context.Context, d *Diagnosis) error {
	skills, err := app.OpenLibrary(a.Options, a.Workspace)
	if err != nil {
		return err
	}
	catalog, err := skills.Load(ctx)
	if err != nil {
		return err
	}
	for _, warning := range catalog.Warnings() {
		d.warn(warning)
	}
	counts, usable := map[library.Status]int{}, 0
	for _, skill := range catalog.Skills() {
		counts[skill.Status]++
	}
	for _, agent := range catalog.AgentViews() {
		if agent.Error != nil {
			d.warn(agent.Error)
		} else {
			usable++
		}
	}
	if n := counts[library.Invalid]; n > 0 {
		d.warn(fault.New("skill_invalid", "%s cannot be used", format.Count(n, "skill")).WithHint("see why with: remit skills ls"))
	}
	if root := catalog.Untrusted(); root != "" {
		d.warn(fault.New("skill_untrusted", "the project's own skills are off").WithHint("review them, and then: remit trust %s", root))
	}
	if d.Found = format.Count(usable, "agent") + " and " + format.Count(counts[library.Active], "skill"); usable == 0 {
		return fault.New("agent_not_found", "no agent can be given work")
	}
	tryServers(ctx, catalog, d)
	return nil
}

// tryServers lists the tools of each MCP server that an agent names. Nobody has supplied a secret, so one that needs any is left alone.
func tryServers(ctx context.Context, catalog *library.Catalog, d *Diagnosis) {
	var names []string
	for _, agent := range catalog.Agents() {
		names = append(names, agent.Servers...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		server, err := catalog.Server(name)
		if err != nil {
			continue // its agent has the warning
		}
		if len(mcpclient.Needs(server)) > 0 {
			d.Found += fmt.Sprintf("; the MCP server %s needs a secret, and was not tried", name)
			continue
		}
		client := mcpclient.New(server, secret.Set{})
		tools, err := client.Tools(ctx)
		if client.Close(); err != nil {
			d.warn(err)
		} else {
			d.Found += fmt.Sprintf("; the MCP server %s has %s", name, format.Count(len(tools), "tool"))
		}
	}
}

// tryNodes fails if the nodes could not carry out a run.
func tryNodes(n host.Nodes, d *Diagnosis) error {
	servers, slots := 0, 0
	for _, node := range n.Nodes {
		if node.Role == eventlog.Server {
			servers++
		}
		if !node.Draining {
			slots += node.Slots
		}
		if node.Release != app.Release() {
			d.warn(fault.New("release_mismatch", "%s runs release %s, and this is %s", node.Name, node.Release, app.Release()).WithHint("finish the upgrade"))
		}
	}
	d.Found = fmt.Sprintf("%s and %s, for %s at once", format.Count(servers, "server"), format.Count(len(n.Nodes)-servers, "worker"), format.Count(slots, "delegation"))
	for _, risk := range n.Warnings {
		d.warn(risk)
	}
	switch {
	case servers == 0:
		return fault.New("server_required", "no server is running").WithHint(`start one with "remit serve"`)
	case slots == 0:
		return fault.New("worker_required", "no node takes delegations").WithHint(`start one with "remit worker --nats URL"`)
	}
	return nil
}
