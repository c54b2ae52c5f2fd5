package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/library/withdrawal"
	"github.com/remit/remit/internal/skill"
)

// The verbs of withdrawals, which reach every user's skills.
var (
	ListWithdrawals = verb("listWithdrawals", "GET /withdrawals", viewer, "List the revisions that are withdrawn", (*Local).listWithdrawals, personal)
	WithdrawSkill   = verb("withdrawSkill", "POST /skills/{skill}/withdraw", admin, "Forbid a revision to every delegation, running ones too", (*Local).withdrawSkill)
	ReinstateSkill  = verb("reinstateSkill", "POST /skills/{skill}/reinstate", admin, "Undo a withdrawal", (*Local).reinstateSkill)
)

// minRevisionPrefix is the fewest digits that may stand for a revision.
const minRevisionPrefix = 6

// WithdrawalList has the oldest first.
type WithdrawalList struct {
	Withdrawals []withdrawal.Withdrawal `json:"withdrawals"`
}

// listWithdrawals leaves out, for all but an admin, the revisions that are not in the caller's catalog.
func (l *Local) listWithdrawals(ctx context.Context, _ None) (out WithdrawalList, err error) {
	if err := l.Open(); err != nil {
		return out, err
	}
	if out.Withdrawals, err = withdrawal.In(l.Log).All(); err != nil || l.Sharing().Admin() {
		return out, err
	}
	catalog, err := l.load(ctx)
	if err != nil {
		return WithdrawalList{}, err
	}
	skills := catalog.Skills()
	out.Withdrawals = slices.DeleteFunc(out.Withdrawals, func(w withdrawal.Withdrawal) bool {
		return !slices.ContainsFunc(skills, func(s *library.Skill) bool { return s.Revision == w.Revision })
	})
	return out, nil
}

// withdrawn has the withdrawals by revision. A command opens the log only if it has any.
// If they cannot be read, a view goes on without them, and counts as stale.
func (l *Local) withdrawn() map[string]*withdrawal.Withdrawal {
	if l.Host == nil && !app.HasWithdrawals(l.home.Options) {
		return nil
	}
	var all []withdrawal.Withdrawal
	err := l.Open()
	if err == nil {
		all, err = withdrawal.In(l.Log).All()
	}
	if l.home.Served { // a command warns by itself
		l.stale = cmp.Or(l.stale, err)
	}
	byRevision := make(map[string]*withdrawal.Withdrawal, len(all))
	for _, w := range all {
		byRevision[w.Revision] = &w
	}
	return byRevision
}

// markWithdrawn puts a marked copy in the place of each skill that is withdrawn.
func (l *Local) markWithdrawn(skills []*library.Skill) {
	withdrawn := l.withdrawn()
	for i, s := range skills {
		if w := withdrawn[s.Revision]; w != nil {
			skills[i] = new(*s)
			skills[i].Withdrawn = w
		}
	}
}

// WithdrawRequest names a revision, or its first digits.
type WithdrawRequest struct {
	SkillRef
	Revision string `json:"revision,omitempty" jsonschema_description:"The default is the library's."`
	Reason   string `json:"reason,omitempty"`
}

// WithdrawalChange is what came of a withdrawal, or of undoing one.
type WithdrawalChange struct {
	withdrawal.Withdrawal
	Changed bool `json:"changed"` // false if it was so already
}

func (l *Local) withdrawSkill(ctx context.Context, in WithdrawRequest) (out WithdrawalChange, err error) {
	w := withdrawal.Withdrawal{Reason: in.Reason, Actor: l.Caller.Name, Time: time.Now().UTC().Truncate(time.Second)}
	if w.Name, _ = skill.Canonical(in.Skill); !skill.ValidName(w.Name) {
		return out, fault.New("skill_not_found", "%.80q is not a skill's name", w.Name).WithHint("see: remit skills ls")
	}
	if w.Revision, err = l.revisionOf(ctx, w.Name, in.Revision); err != nil {
		return out, err
	}
	out.Changed, err = withdrawal.In(l.Log).Add(ctx, w)
	out.Withdrawal = withdrawal.In(l.Log).Of(w.Revision)
	return out, err
}

// revisionOf accepts a whole revision that nothing has, so that one can be withdrawn before it is installed.
func (l *Local) revisionOf(ctx context.Context, name, typed string) (string, error) {
	typed, err := revisionPrefix(typed)
	if err != nil {
		return "", err
	}
	known, err := l.revisionsOf(ctx, name, typed != "")
	switch {
	case skill.ValidRevision(typed): // even a library that cannot be read must not stand in the way
		if err == nil && !slices.Contains(known, typed) {
			l.Warn(fault.New("revision_not_found", "neither the library nor any delegation has revision %.12s of %q", typed, name).
				WithHint("it is withdrawn all the same; check it with: remit skills usage %s", name))
		}
		return typed, nil
	case err != nil:
		return "", err
	case len(known) == 0:
		return "", fault.New("skill_not_found", "neither the library nor any delegation has a skill %q", name).WithHint("see: remit skills ls")
	}
	return oneRevision(name, typed, known, "remit skills usage "+name)
}

// revisionsOf gives the revision that a grant would get. If there is none, or with all, it lists
// the library's others, and the frozen ones.
func (l *Local) revisionsOf(ctx context.Context, name string, all bool) (known []string, err error) {
	dir, err := app.WorkspaceFolder(cmp.Or(l.home.Workspace, l.Workspace))
	if err != nil {
		return nil, err
	}
	catalog, err := l.LibraryFor(dir).Load(ctx)
	if err != nil {
		return nil, err
	}
	if active, err := catalog.Skill(name); err == nil && !all {
		return []string{active.Revision}, nil
	}
	for _, s := range catalog.Skills() {
		if s.Name == name && s.Revision != "" {
			known = append(known, s.Revision)
		}
	}
	if all || len(known) == 0 {
		runs, err := l.Runs(ctx)
		if err != nil {
			return nil, err
		}
		usage, err := audit.CountUsage(ctx, runs, l.Log.Fetch(ctx), name, nil)
		if err != nil {
			return nil, err
		}
		for _, d := range usage.Delegations {
			known = append(known, d.Revision)
		}
	}
	return known, nil
}

func revisionPrefix(typed string) (string, error) {
	prefix := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "sha256:")
	if typed != "" && (len(prefix) < minRevisionPrefix || len(prefix) > 64 || strings.Trim(prefix, "0123456789abcdef") != "") {
		return "", fault.New("revision_invalid", "%.80q is not a revision", typed).WithHint("give at least the first %d of its 64 hex digits", minRevisionPrefix)
	}
	return prefix, nil
}

func oneRevision(name, prefix string, known []string, command string) (string, error) {
	slices.Sort(known)
	switch known = slices.DeleteFunc(slices.Compact(known), func(r string) bool { return !strings.HasPrefix(r, prefix) }); len(known) {
	case 0:
		return "", fault.New("revision_not_found", "no such revision of %q starts with %s", name, prefix).WithHint("see: %s", command)
	case 1:
		return known[0], nil
	}
	return "", fault.New("revision_ambiguous", "%d revisions of %q could be meant, such as %.12s and %.12s", len(known), name, known[0], known[1]).
		WithOption("name one with {}; see: "+command, "revision")
}

// ReinstateRequest names a revision that is withdrawn, or its first digits.
type ReinstateRequest struct {
	SkillRef
	Revision string `json:"revision,omitempty" jsonschema_description:"Needed if more than one is withdrawn."`
}

func (l *Local) reinstateSkill(ctx context.Context, in ReinstateRequest) (change WithdrawalChange, err error) {
	name, _ := skill.Canonical(in.Skill)
	revision, err := revisionPrefix(in.Revision)
	if err != nil {
		return change, err
	}
	all, err := withdrawal.In(l.Log).All()
	if err != nil {
		return change, err
	}
	var withdrawn []string
	for _, w := range all {
		if w.Name == name || (w.Name == "" && w.Revision == revision) {
			withdrawn = append(withdrawn, w.Revision)
		}
	}
	if len(withdrawn) == 0 {
		return change, fault.New("revision_not_found", "no revision of %.80q is withdrawn", name).WithHint("see: remit skills withdrawals")
	}
	if revision, err = oneRevision(name, revision, withdrawn, "remit skills withdrawals"); err != nil {
		return change, err
	}
	return WithdrawalChange{withdrawal.In(l.Log).Of(revision), true}, withdrawal.In(l.Log).Remove(ctx, revision)
}
