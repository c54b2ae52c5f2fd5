package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/skill/search"
	"github.com/remit/remit/manifest"
)

type describeArguments struct {
	Query string `json:"query"`
	Page  int    `json:"page"`
}

func (p *provider) describeTool() tool.Tool {
	return tool.New(tool.DescribeSkill, tool.None, func(ctx context.Context, _ tool.Call, args describeArguments) (tool.Result, error) {
		return told(p.describe(ctx, strings.TrimSpace(args.Query), args.Page))
	})
}

func (p *provider) describe(ctx context.Context, query string, page int) (tool.Result, error) {
	var described, rest []string
	if names, ok := strings.CutPrefix(query, "select:"); ok {
		for name := range strings.SplitSeq(names, ",") {
			if name = strings.TrimSpace(name); name != "" && !slices.Contains(described, name) {
				described = append(described, name)
			}
		}
	} else if query == "" {
		return tool.Result{}, refuse(tool.Invalid(`"query" is missing`).WithHint(`give some words, "select:a,b" or "+prefix"`))
	} else {
		found := p.find(query)
		if described = found[:min(len(found), maxDescribed)]; query[0] == '+' {
			rest = found[len(described):]
		}
	}
	if len(described) == 0 {
		return tool.Result{Text: `None of your skills matches. Try other words, or "+" for every name.`}, nil
	}
	var text strings.Builder
	for _, name := range described {
		line, err := p.description(ctx, name)
		if err != nil {
			return tool.Result{}, err
		}
		text.WriteString(line)
	}
	for _, name := range rest {
		text.WriteString(listing(name, ""))
	}
	shown, err := onePage(paginate(text.String(), p.pageChars()), page)
	return tool.Result{Text: shown}, err
}

// find answers "+prefix", which words may follow, or words alone. The best come first.
func (p *provider) find(query string) (names []string) {
	listed, prefix := p.listed(), ""
	if query[0] == '+' {
		prefix, query, _ = strings.Cut(strings.ToLower(query[1:]), " ")
	}
	var starting, holding []string
	for _, e := range listed {
		if strings.HasPrefix(e.Name, prefix) {
			starting = append(starting, e.Name)
		} else if strings.Contains(e.Name, "-"+prefix) {
			holding = append(holding, e.Name)
		}
	}
	candidates := append(starting, holding...) //nolint:gocritic // starting is not used again
	if strings.TrimSpace(query) == "" {
		return candidates
	}
	if p.index == nil {
		p.index = indexOf(p.entries)
	}
	for _, hit := range p.index.Search(query, 0) {
		if slices.Contains(candidates, hit.Name) {
			names = append(names, hit.Name)
		}
	}
	return names
}

func indexOf(entries []manifest.Entry) *search.Index {
	docs := make([]search.Doc, len(entries))
	for i, e := range entries {
		docs[i] = search.Doc{Name: e.Name, Description: e.Description}
	}
	return search.New(docs)
}

// description says all that a model may know of a skill without loading it.
func (p *provider) description(ctx context.Context, name string) (string, error) {
	s, err := p.choose(name)
	if _, refused := errors.AsType[refusal](err); refused {
		return tool.Failure(err).Text + "\n", nil
	} else if err != nil {
		return "", err
	}
	facts := []string{shorten(s.Description, maxDescription)}
	if hint := s.doc.ArgumentHint; hint != "" {
		facts = append(facts, "Arguments: "+shorten(hint, maxDescription))
	}
	if p.loaded(name) {
		return listing(name, strings.Join(append(facts, "Loaded."), " | ")), nil
	}
	if allowed, _ := p.allowedTools(s.doc); allowed != nil {
		facts = append(facts, "Loading it leaves you the skill tools and: ["+strings.Join(allowed, ", ")+"]")
	}
	trial := loading{provider: p}
	refused, ok := errors.AsType[refusal](trial.plan(ctx, s, event.InvokedByModel))
	needs := refused.dependencies
	if !ok && len(trial.loads) > 0 {
		needs = trial.loads[len(trial.loads)-1].Dependencies
	}
	for _, d := range needs {
		facts = append(facts, fmt.Sprintf("Needs %s %s: %s", d.Type, d.Value, d.Status))
	}
	return listing(name, strings.Join(facts, " | ")), ctx.Err()
}
