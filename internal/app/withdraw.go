package app

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/skill"
)

// minRevisionPrefix is the fewest digits that may stand for a revision.
const minRevisionPrefix = 6

// Withdrawal forbids one revision of a skill to every delegation of the home.
type Withdrawal = eventlog.Withdrawal

// WithdrawalChange is what came of a withdrawal, or of undoing one.
type WithdrawalChange struct {
	Withdrawal
	Changed bool `json:"changed"` // false if it was so already
}

// Withdraw forbids a revision from each session's next step on, in every process. w.Revision
// may be a prefix, or empty for the one that the library has, as it is seen from workspace.
func (a *App) Withdraw(ctx context.Context, w Withdrawal, workspace string) (change WithdrawalChange, err error) {
	if w.Name, _ = skill.Canonical(w.Name); !skill.ValidName(w.Name) {
		return change, fault.New("skill_not_found", "%.80q is not a skill's name", w.Name).WithHint("see: remit skills ls")
	}
	if w.Revision, err = a.revisionOf(ctx, w.Name, w.Revision, workspace); err != nil {
		return change, err
	}
	change.Withdrawal, change.Changed, err = a.log.Withdraw(w)
	return change, err
}

// revisionOf accepts a whole revision that nothing has, so that one can be withdrawn before it is installed.
func (a *App) revisionOf(ctx context.Context, name, typed, workspace string) (string, error) {
	typed, err := revisionPrefix(typed)
	if err != nil {
		return "", err
	}
	known, err := a.revisionsOf(ctx, name, workspace, typed != "")
	switch {
	case skill.ValidRevision(typed): // even a library that cannot be read must not stand in the way
		if err == nil && !slices.Contains(known, typed) {
			a.opts.Warn(fault.New("revision_not_found", "neither the library nor any delegation has revision %.12s of %q", typed, name).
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
func (a *App) revisionsOf(ctx context.Context, name, workspace string, all bool) (known []string, err error) {
	dir, err := workspaceFolder(workspace)
	if err != nil {
		return nil, err
	}
	catalog, err := a.libraryFor(dir).Load(ctx)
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
		usage, err := a.SkillUsage(ctx, name, nil)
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
		WithHint("name one with --revision; see: %s", command)
}

// HasWithdrawals reports whether a home's own log has any. It does not open the log.
func HasWithdrawals(opts Options) bool {
	home, err := opts.Home()
	rows, _ := os.ReadDir(filepath.Join(home, "log", "withdrawn")) // absent until there is one
	return err == nil && len(rows) > 0 && !InCluster(opts)
}

// Withdrawals lists those that hold, oldest first.
func (a *App) Withdrawals() ([]Withdrawal, error) { return a.log.Withdrawals() }

// Reinstate undoes a withdrawal. The revision may be a prefix, or empty if the skill has just one.
func (a *App) Reinstate(name, revision string) (change WithdrawalChange, err error) {
	name, _ = skill.Canonical(name)
	if revision, err = revisionPrefix(revision); err != nil {
		return change, err
	}
	all, err := a.Withdrawals()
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
	return WithdrawalChange{a.log.Withdrawal(revision), true}, a.log.Reinstate(revision)
}
