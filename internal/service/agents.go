package service

import (
	"context"

	"github.com/remit/remit/internal/library"
)

// The verbs of agents.
var (
	ListAgents    = verb("listAgents", "GET /agents", viewer, "List the agents with their grants", inCatalog(listAgents), personal)
	ShowAgent     = verb("showAgent", "GET /agents/{agent}", viewer, "Show an agent", inCatalog(showAgent), personal)
	SuggestSkills = verb("suggestSkills", "GET /agents/{agent}/suggestions", viewer, "Rank the skills that an agent lacks", inCatalog(suggestSkills), personal)
	NewAgent      = verb("newAgent", "POST /agents", operator, "Make an agent", inLibrary(newAgent), personal)
	GrantSkills   = verb("grantSkills", "POST /agents/{agent}/grant", operator, "Grant an agent skills or packs, from its next delegation on", granting((*library.Library).Grant), personal)
	RevokeSkills  = verb("revokeSkills", "POST /agents/{agent}/revoke", operator, "Take skills or packs from an agent, from its next delegation on", granting((*library.Library).Revoke), personal)
)

// AgentList has every agent.
type AgentList struct {
	Agents []library.AgentView `json:"agents"`
}

func listAgents(c *library.Catalog, _ None) (AgentList, error) { return AgentList{c.AgentViews()}, nil }

// AgentRef names an agent.
type AgentRef struct {
	Agent string `json:"-" path:"agent"`
}

func showAgent(c *library.Catalog, in AgentRef) (library.AgentView, error) {
	return c.AgentView(in.Agent)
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
