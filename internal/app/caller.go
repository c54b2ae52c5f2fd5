package app

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/fault"
)

// Caller is a home as one caller sees it. To all but an admin, a run that is neither
// theirs nor shared with them is one that does not exist.
type Caller struct {
	app *App
	id  access.Identity
}

// As returns the home as a caller sees it.
func (a *App) As(id access.Identity) Caller { return Caller{a, id} }

func (c Caller) admin() bool { return c.id.Role.Covers(access.Admin) }

// right gives none where the record cannot be read.
func (c Caller) right(run string) Right {
	if c.admin() {
		return MayShare
	}
	s, err := c.app.sharing(run)
	if right := s.rightOf(c.id); err == nil && right != noRight && c.app.log.Removed(run) == nil {
		return right
	}
	return noRight
}

// Sees reports whether the caller may read a run. It asks no other server, so it can be called at every event.
func (c Caller) Sees(run string) bool { return c.right(run) >= MayRead }

func noRun(ref string) error {
	return fault.New("run_not_found", "there is no run %q", ref).WithHint(`a user has only the runs that are theirs or shared with them, and "last" is the newest of those; its owner or an admin shares one with: remit share RUN USER`)
}

// Require is Sees for any right, with the error to give.
func (c Caller) Require(run string, need Right) error {
	switch right := c.right(run); {
	case right == noRight:
		return noRun(run)
	case right >= need:
		return nil
	case need == MaySteer:
		return fault.New("forbidden", "run %.8s is shared with you only to read", run).WithHint("ask its owner to share it with steering")
	}
	return fault.New("forbidden", "only its owner or an admin may share run %.8s", run)
}

// ids lists the caller's runs whose ids start with prefix, newest first.
func (c Caller) ids(ctx context.Context, prefix string) ([]string, error) {
	ids := []string{prefix}
	if !event.IsID(prefix) {
		var err error
		if ids, err = c.app.IDs(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.app.log.Refresh(ctx); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) || !c.Sees(id) }), nil
}

// Resolve turns a run's id, a prefix or "last" into the id of a run to which the caller has the right.
func (c Caller) Resolve(ctx context.Context, ref string, need Right) (string, error) {
	if c.admin() {
		return c.app.Resolve(ctx, ref)
	}
	prefix := strings.ToLower(ref)
	if ref == "last" {
		prefix = ""
	}
	switch ids, err := c.ids(ctx, prefix); {
	case err != nil:
		return "", err
	case len(ids) == 0 || ref == "":
		return "", noRun(ref)
	case len(ids) > 1 && ref != "last":
		return "", fault.New("run_ambiguous", "%d runs start with %q, among them %s and %s", len(ids), ref, ids[0], ids[1]).WithHint("give more of the id")
	default:
		if err := c.Require(ids[0], need); err != nil {
			return "", err
		}
		return c.app.Resolve(ctx, ids[0]) // an owner is stored before its run
	}
}

// Find lists the caller's runs that match, and reports whether the limit left any out.
func (c Caller) Find(ctx context.Context, f audit.Filter) (runs []*audit.Run, more bool, err error) {
	ids, err := c.ids(ctx, "")
	if err != nil {
		return nil, false, err
	}
	return c.app.FindAmong(ctx, ids, f)
}

// SkillUsage counts the caller's runs alone.
func (c Caller) SkillUsage(ctx context.Context, name string, holders map[string][]string) (*audit.SkillUsage, error) {
	runs, _, err := c.Find(ctx, audit.Filter{})
	if err != nil {
		return nil, err
	}
	return c.app.SkillUsageAmong(ctx, runs, name, holders)
}

// Drift shows today's files of the owner's own skills, which are no part of the run, only to those who may use them.
func (c Caller) Drift(ctx context.Context, run, delegation string) (*Drift, error) {
	if s, err := c.app.sharing(run); err != nil {
		return nil, err
	} else if s.Owner != "" {
		if err := c.Require(run, MaySteer); err != nil {
			return nil, err
		}
	}
	return c.app.Drift(ctx, run, delegation)
}

// Withdrawals leaves out, for all but an admin, the revisions that are not in the caller's catalog.
func (c Caller) Withdrawals(catalog *Catalog) ([]Withdrawal, error) {
	all, err := c.app.Withdrawals()
	skills := catalog.Skills()
	return slices.DeleteFunc(all, func(w Withdrawal) bool {
		return !c.admin() && !slices.ContainsFunc(skills, func(s *Skill) bool { return s.Revision == w.Revision })
	}), err
}

// Access is a run's Sharing, and what the caller may do to it.
type Access struct {
	Run string `json:"run"`
	Sharing
	Right Right `json:"right" jsonschema_description:"read, steer or share. Each includes those before it."`
	// Warning is set only in the answer to a share.
	Warning *fault.Error `json:"warning,omitempty" jsonschema_description:"Why the user cannot yet do all that the share allows."`
}

// Access tells one whom a run is shared with of no other share.
func (c Caller) Access(ctx context.Context, run string) (Access, error) {
	if err := c.app.log.Refresh(ctx); err != nil {
		return Access{}, err
	}
	if err := cmp.Or(c.Require(run, MayRead), c.app.log.Removed(run)); err != nil {
		return Access{}, err
	}
	s, err := c.app.sharing(run)
	right := s.rightOf(c.id)
	s.Shares = slices.DeleteFunc(s.Shares, func(share Share) bool { return right < MayShare && share.User != c.id.User })
	return Access{Run: run, Sharing: s, Right: right}, err
}

// Share gives a user a run, or changes what they may do to it.
func (c Caller) Share(ctx context.Context, run string, share Share) (Access, error) {
	who, err := c.reshare(ctx, run, share.User, &share)
	if err != nil {
		return who, err
	}
	role, verb := access.Viewer, "read"
	if share.Steer {
		role, verb = access.Operator, "steer"
	}
	able, err := c.app.Tokens().Has(ctx, share.User, role)
	if err == nil && !able {
		who.Warning = fault.New("share_unusable", "the run is shared, but %s has no token that may %s it", share.User, verb).
			WithHint("an admin makes one with: remit tokens new NAME --user %s --role %s", share.User, role)
	}
	return who, err
}

// Unshare takes a run from a user.
func (c Caller) Unshare(ctx context.Context, run, user string) (Access, error) {
	return c.reshare(ctx, run, user, nil)
}

func (c Caller) reshare(ctx context.Context, run, user string, share *Share) (Access, error) {
	if err := c.Require(run, MayShare); err != nil {
		return Access{}, err
	}
	was, err := c.Access(ctx, run)
	if err == nil && (user == "" || !slices.Contains(was.Users(), user)) { // a restored share may name a user who has no token here
		err = c.app.Tokens().RequireUser(ctx, user)
	}
	if err != nil {
		return Access{}, err
	}
	was.Sharing, err = c.app.reshare(ctx, run, user, share)
	return was, err
}

// Remove is App.Remove, for an admin.
func (c Caller) Remove(ctx context.Context, run string) (*audit.Removal, error) {
	if err := c.id.Require(access.Admin); err != nil {
		return nil, err
	}
	return c.app.Remove(ctx, run, c.id.Name)
}
