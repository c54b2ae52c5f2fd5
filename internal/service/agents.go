package service

import (
	"context"

	"github.com/remit/remit/internal/base/fault"

	"github.com/remit/remit/internal/library"
)

// The verbs of agents.
var (
	ListAgents    = verb("listAgents", "GET /agents", viewer, "List the agents with their grants", (*Local).listAgents, personal)
	ShowAgent     = verb("showAgent", "GET /agents/{agent}", viewer, "Show an agent", (*Local).showAgent, personal)
	SuggestSkills = verb("suggestSkills", "GET /agents/{agent}/suggestions", viewer, "Rank the skills that an agent lacks", inCatalog(suggestSkills), personal)
	NewAgent      = verb("newAgent", "POST /agents", operator, "Make an agent", inLibrary(newAgent), personal)
	EditAgent     = verb("editAgent", "POST /agents/{agent}", operator, "Change keys of an agent's own file, from its next delegation on", (*Local).editAgent, personal)
	RemoveAgent   = verb("removeAgent", "DELETE /agents/{agent}", operator, "Delete an agent's own file", removing((*library.Library).RemoveAgent), personal)
	GrantSkills   = verb("grantSkills", "POST /agents/{agent}/grant", operator, "Grant an agent skills or packs, from its next delegation on", granting((*library.Library).Grant), personal)
	RevokeSkills  = verb("revokeSkills", "POST /agents/{agent}/revoke", operator, "Take skills or packs from an agent, from its next delegation on", granting((*library.Library).Revoke), personal)
)

// AgentList has every agent.
type AgentList struct {
	Agents   []library.AgentView `json:"agents"`
	Warnings []*fault.Error      `json:"warnings,omitempty" jsonschema_description:"Why the list is not the latest."`
}

func (l *Local) listAgents(ctx context.Context, _ None) (AgentList, error) {
	catalog, err := l.load(ctx)
	if err != nil {
		return AgentList{}, err
	}
	views := l.asCallerSees(catalog.AgentViews()...)
	return AgentList{views, faults(l.stale)}, nil
}

// asCallerSees adds what the library does not know: the withdrawals, and the caller's role.
func (l *Local) asCallerSees(views ...library.AgentView) []library.AgentView {
	withdrawn := l.withdrawn()
	for i, v := range views {
		views[i].Removable = v.Removable && l.mayChange()
		for n, g := range v.Grants {
			v.Grants[n].Withdrawn = withdrawn[g.Revision] != nil
		}
	}
	return views
}

// AgentRef names an agent.
type AgentRef struct {
	Agent string `json:"-" path:"agent"`
}

func (l *Local) showAgent(ctx context.Context, in AgentRef) (library.AgentView, error) {
	catalog, err := l.load(ctx)
	if err != nil {
		return library.AgentView{}, err
	}
	view, err := catalog.AgentView(in.Agent)
	return l.asCallerSees(view)[0], err
}

// EditAgentRequest changes an agent.
type EditAgentRequest struct {
	AgentRef
	library.AgentEdit
}

func (l *Local) editAgent(ctx context.Context, in EditAgentRequest) (library.AgentView, error) {
	all, err := l.library()
	if err == nil {
		err = all.EditAgent(ctx, in.Agent, in.AgentEdit)
	}
	if err != nil {
		return library.AgentView{}, err
	}
	l.catalog = nil
	return l.showAgent(ctx, in.AgentRef)
}

// SuggestRequest asks for skills that fit an agent.
type SuggestRequest struct {
	AgentRef
	Ranking
}

func suggestSkills(c *library.Catalog, in SuggestRequest) (out HitList, err error) {
	out.Skills, err = c.Suggest(in.Agent, in.Limit)
	return out, err
}

// NewAgentRequest starts an agent.
type NewAgentRequest struct {
	ID          string `json:"id"`
	Description string `json:"description,omitempty"`
	Extends     string `json:"extends,omitempty"`
}

func newAgent(ctx context.Context, all *library.Library, in NewAgentRequest) (out Created, err error) {
	out.Path, err = all.NewAgent(ctx, in.ID, in.Description, in.Extends)
	return out, err
}

// GrantRequest names what an agent is to gain, or lose.
type GrantRequest struct {
	AgentRef
	Skills []string `json:"skills,omitempty"`
	Packs  []string `json:"packs,omitempty"`
}

func granting(change func(*library.Library, context.Context, string, []library.Ref) (library.GrantChange, error)) func(*Local, context.Context, GrantRequest) (library.GrantChange, error) {
	return inLibrary(func(ctx context.Context, all *library.Library, in GrantRequest) (library.GrantChange, error) {
		var refs []library.Ref
		for _, name := range in.Packs {
			refs = append(refs, library.Ref{Name: name, Pack: true})
		}
		for _, name := range in.Skills {
			refs = append(refs, library.Ref{Name: name})
		}
		if len(refs) == 0 {
			return library.GrantChange{}, Invalid("the body names nothing").WithHint(`send {"skills":["NAME"]} or {"packs":["NAME"]}`)
		}
		return change(all, ctx, in.Agent, refs)
	})
}
