package host

import (
	"context"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/external/broker"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/secret"
)

// IntegrationStatus is what a tool says of its account.
type IntegrationStatus = broker.Status

// LoginState is a login as it stands.
type LoginState = broker.LoginState

// CheckIntegration reports why its tool could not be started with no secrets. It runs nothing.
func CheckIntegration(i config.Integration) error { return broker.Check(i, secret.Set{}) }

// account is an integration in a user's home, or with no user in the shared one.
type account struct{ user, integration string }

// broker runs an integration's own commands on this machine, as a run of that user would have it.
func (h *Host) broker(ctx context.Context, i config.Integration, user string, secrets secret.Set) (*broker.Broker, error) {
	box, err := h.OpenSandbox(ctx, h.ChosenSandbox(h.Sandbox))
	if err != nil {
		return nil, err
	}
	opts := h.WorkerOptions(box)
	return &broker.Broker{Integration: i, Sandbox: box, Home: h.Dir, User: user, Hidden: append(opts.Hidden, h.Dir), Secrets: secrets.HidingAll(opts.Own)}, nil
}

// IntegrationStatus runs an integration's status command.
func (h *Host) IntegrationStatus(ctx context.Context, i config.Integration, user string, secrets secret.Set) (IntegrationStatus, error) {
	b, err := h.broker(ctx, i, user, secrets)
	if err != nil {
		return IntegrationStatus{}, err
	}
	return b.CheckStatus(ctx)
}

// LogIn starts a login in the background, unless one is under way in that home. It ends with the host at the latest.
func (h *Host) LogIn(ctx context.Context, i config.Integration, user string, secrets secret.Set) (LoginState, error) {
	b, err := h.broker(ctx, i, user, secrets)
	if err != nil {
		return LoginState{}, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	key := account{b.User, b.Name}
	if last := h.logins[key]; last != nil && last.State().Running {
		return last.State(), nil
	} else if h.ctx.Err() != nil {
		return broker.LoginState{}, fault.New("server_stopping", "the server is stopping")
	}
	login, err := b.NewLogin()
	if err != nil {
		return broker.LoginState{}, err
	}
	h.logins[key] = login
	h.running.Go(func() { login.Run(h.ctx) })
	return login.State(), nil
}

// Login is the latest that this host has started for the user, or nil.
func (h *Host) Login(user, integration string) *broker.LoginState {
	h.mu.Lock()
	last := h.logins[account{user, integration}]
	h.mu.Unlock()
	if last == nil {
		return nil
	}
	return new(last.State())
}
