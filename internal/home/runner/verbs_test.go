package runner_test

import (
	"context"
	"testing"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/library/withdrawal"
	"github.com/remit/remit/internal/record/backup"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/service"
)

// The rest of what the tests do to a home, by way of its verbs.

func asking(objective, agent string, c runner.Choices) runner.Request {
	return runner.Request{Objective: objective, Agent: agent, Choices: c}
}

func by(caller access.Identity, req runner.Request) runner.Request {
	req.By = caller
	return req
}

func asked(caller access.Identity, r runner.Resumption) runner.Resumption {
	r.By = caller
	return r
}

func (r *rig) as(actor string) *service.Local {
	home := &service.Home{Host: host.New(r.App, runner.Settings{Workspace: r.workspace}), Options: r.options, Workspace: r.workspace}
	return home.As(access.Identity{Name: actor, Role: access.Admin})
}

func (r *rig) Remove(ctx context.Context, run, actor string) (*index.Removal, error) {
	return service.RemoveRun.Call(ctx, r.as(actor), service.RunRef{Run: run})
}

func (r *rig) Check(ctx context.Context) (*index.Checked, error) {
	return service.CheckHome.Call(ctx, r.as(""), service.None{})
}

func (r *rig) Export(ctx context.Context, run, path string) (*audit.Verification, error) {
	return service.Export(ctx, r.as(""), service.ExportRequest{RunRef: service.RunRef{Run: run}}, path)
}

func (r *rig) Import(ctx context.Context, path string) (service.Imported, error) {
	return service.ImportRun.Call(ctx, r.as(""), service.Upload{Path: path})
}

func (r *rig) Backup(ctx context.Context, path string) (*backup.Summary, error) {
	return service.Backup(ctx, r.as(""), path)
}

func (r *rig) Restore(ctx context.Context, path string) (*backup.Summary, error) {
	return service.RestoreHome.Call(ctx, r.as(""), service.Upload{Path: path})
}

func (r *rig) Withdraw(ctx context.Context, w withdrawal.Withdrawal) (service.WithdrawalChange, error) {
	return service.WithdrawSkill.Call(ctx, r.as(w.Actor), service.WithdrawRequest{SkillRef: service.SkillRef{Skill: w.Name}, Revision: w.Revision, Reason: w.Reason})
}

func (r *rig) Reinstate(name, revision string) (service.WithdrawalChange, error) {
	return service.ReinstateSkill.Call(r.t.Context(), r.as(""), service.ReinstateRequest{SkillRef: service.SkillRef{Skill: name}, Revision: revision})
}

func (r *rig) Withdrawals() ([]withdrawal.Withdrawal, error) { return withdrawal.In(r.Log).All() }

func failure[T any](_ T, err error) error { return err }

// of is a rig on a home that is open.
func of(t testing.TB, a *app.App) *rig {
	return &rig{t: t, Runner: runner.New(a, runner.Settings{Sandbox: "none"}), options: a.Options}
}
