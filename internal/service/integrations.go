package service

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/remit/remit/internal/home/host"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/secret"
)

// The verbs of integrations. All but an admin know only those that one of their agents has.
var (
	ListIntegrations  = verb("listIntegrations", "GET /integrations", viewer, "List the integrations, with the caller's latest login. It runs nothing.", (*Local).listIntegrations, personal)
	IntegrationStatus = verb("integrationStatus", "POST /integrations/{name}/status", operator, "Run an integration's status command", (*Local).integrationStatus, personal)
	LogIn             = verb("logInIntegration", "POST /integrations/{name}/login", operator, "Start an integration's login command, in the user's own home or for an admin the shared one", (*Local).logIn, personal)
)

// IntegrationList has them by name.
type IntegrationList struct {
	Integrations []Integration  `json:"integrations"`
	Warnings     []*fault.Error `json:"warnings,omitempty"`
}

// Integration is one of the settings, as a caller may use it.
type Integration struct {
	Name        string           `json:"name"`
	Description string           `json:"description"`
	Pack        string           `json:"pack"`
	Agents      []string         `json:"agents"`
	Available   bool             `json:"available" jsonschema_description:"Its program is on this machine."`
	Problem     string           `json:"problem,omitempty"`
	CanCheck    bool             `json:"canCheck" jsonschema_description:"The caller can ask for its status."`
	CanLogIn    bool             `json:"canLogIn"`
	Login       *host.LoginState `json:"login,omitempty"`
}

// integrations returns those that the caller may know of, and the agents that have each.
func (l *Local) integrations(catalog *library.Catalog) (known config.Outside, agents map[string][]string) {
	known.Integrations, agents = map[string]config.Integration{}, map[string][]string{}
	for _, agent := range catalog.Agents() {
		for _, name := range agent.Integrations {
			agents[name] = append(agents[name], agent.ID)
		}
	}
	_, declared := catalog.Declared()
	for _, name := range declared {
		if agents[name] != nil || l.Caller.Role.Covers(admin) {
			known.Integrations[name], _ = catalog.Integration(name) // it is declared
		}
	}
	return known, agents
}

func (l *Local) listIntegrations(ctx context.Context, _ None) (IntegrationList, error) {
	catalog, err := l.load(ctx)
	if err != nil {
		return IntegrationList{}, err
	}
	out := IntegrationList{Integrations: []Integration{}, Warnings: faults(l.stale)}
	known, agents := l.integrations(catalog)
	for _, name := range slices.Sorted(maps.Keys(known.Integrations)) {
		i := known.Integrations[name]
		v := Integration{Name: name, Description: i.Description, Pack: i.Pack, Agents: append([]string{}, agents[name]...), Available: true}
		if err := host.CheckIntegration(i); err != nil {
			v.Available, v.Problem = fault.Code(err) != "integration_unavailable", fault.From(err).Message
		}
		if v.Available && l.mayChange() {
			v.CanCheck, v.CanLogIn = len(i.Status) > 0, len(i.Login) > 0
		}
		if l.Host != nil && l.Caller.Role.Covers(operator) { // whoever reads its code can complete it
			v.Login = l.Login(l.User, name)
		}
		out.Integrations = append(out.Integrations, v)
	}
	return out, nil
}

// IntegrationRequest names an integration.
type IntegrationRequest struct {
	Name    string     `json:"-" path:"name"`
	Secrets secret.Set `json:"secrets,omitzero" jsonschema_description:"Values by name, for an integration whose env needs some."`
}

// integration returns one that the caller may know of, as the settings have it now, and opens the log.
func (l *Local) integration(ctx context.Context, name string) (i config.Integration, err error) {
	catalog, err := l.load(ctx)
	if err = cmp.Or(err, l.stale); err != nil {
		return i, err
	}
	known, _ := l.integrations(catalog)
	if i, err = known.Integration(name); err != nil {
		return i, err
	}
	return i, l.Open()
}

func (l *Local) integrationStatus(ctx context.Context, in IntegrationRequest) (host.IntegrationStatus, error) {
	i, err := l.integration(ctx, in.Name)
	if err != nil {
		return host.IntegrationStatus{}, err
	}
	return l.IntegrationStatus(ctx, i, l.User, in.Secrets)
}

func (l *Local) logIn(ctx context.Context, in IntegrationRequest) (host.LoginState, error) {
	if l.User == "" && !l.Caller.Role.Covers(admin) {
		return host.LoginState{}, fault.New("forbidden", "only an admin may log in the shared home")
	}
	i, err := l.integration(ctx, in.Name)
	if err != nil {
		return host.LoginState{}, err
	}
	return l.LogIn(ctx, i, l.User, in.Secrets)
}
