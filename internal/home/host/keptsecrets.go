package host

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/secret/relay"
)

type keptSecrets struct {
	secret.Set
	drop context.CancelFunc
}

// secretsOf returns those that this server still has, or that the one before will give it, or none.
func (h *Host) secretsOf(ctx context.Context, run *audit.Run) (secret.Set, error) {
	h.duties.mu.Lock()
	kept := h.duties.secrets[run.ID]
	h.duties.mu.Unlock()
	if kept != nil {
		return kept.Set, nil
	} else if len(run.Secrets) == 0 {
		return secret.Set{}, nil
	}
	tenure, err := h.Log.Cluster.Tenure(ctx)
	if err != nil {
		return secret.Set{}, err
	}
	secrets, _ := h.RelayKey.Fetch(ctx, h.Log, tenure, run.ID, "") // the plan says whether they are needed
	return secrets, nil
}

// keep answers for a job's secrets. They outlast the job until the run has finished or another
// server has it, so that neither an outage nor an orderly stop leaves the run without them.
func (h *Host) keep(job *runner.Job) (ended func()) {
	d, log, run := &h.duties, h.Log, job.ID()
	if d.drain == nil { // it is no server of a cluster
		return func() {}
	}
	ctx, drop := context.WithCancel(context.Background())
	kept := &keptSecrets{job.Secrets, drop}
	d.mu.Lock()
	defer d.mu.Unlock()
	if old := d.secrets[run]; old != nil {
		old.drop()
	}
	if len(job.Secrets.Names()) == 0 {
		drop()
		return func() {}
	}
	d.secrets[run] = kept
	d.keeping.Go(func() {
		_ = relay.Hold(ctx, log, run, kept.Set) // it ends with ctx
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.secrets[run] == kept {
			delete(d.secrets, run)
		}
	})
	return func() {
		d.keeping.Go(func() {
			defer drop()
			for ctx.Err() == nil && !h.relieved(ctx, job) {
				select {
				case <-time.After(orphanInterval):
				case <-ctx.Done():
				}
			}
		})
	}
}

// relieved waits until the run needs this server no more: it has finished, or another has reopened it.
// A claim is not enough, since it may be that of a server which is about to find that it cannot go on.
func (h *Host) relieved(ctx context.Context, job *runner.Job) bool {
	log := h.Log
	if tended, err := log.Leases.Tended(ctx, job.ID()); err != nil || !tended {
		return err == nil
	}
	waiting, cancel := context.WithTimeout(ctx, time.Minute) // it may be removed meanwhile
	defer cancel()
	err := log.Follow(waiting, job.ID(), job.Position(), func(eventlog.Commit) error { return io.EOF }, event.RunResumed{}.Type(), event.RunSealed{}.Type())
	return errors.Is(err, io.EOF)
}

// handOffSecrets returns once no secret is left in memory.
func (h *Host) handOffSecrets() {
	d, wait := &h.duties, handOffTime
	brief, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	heir := func(n eventlog.Node) bool {
		return n.Role == eventlog.Server && !bytes.Equal(n.Recipient, h.Self.Recipient)
	}
	if nodes, err := h.Log.Cluster.Nodes(brief); err == nil && !slices.ContainsFunc(nodes, heir) {
		wait = 0
	}
	defer time.AfterFunc(wait, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, kept := range d.secrets {
			kept.drop()
		}
	}).Stop()
	d.keeping.Wait()
}
