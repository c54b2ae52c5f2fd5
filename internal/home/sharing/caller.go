package sharing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/record/index"
)

// Caller is a home as one caller sees it. To all but an admin, a run that is neither
// theirs nor shared with them is one that does not exist.
type Caller struct {
	access.Identity
	home *app.App
}

// As returns the home as a caller sees it.
func As(home *app.App, id access.Identity) Caller { return Caller{id, home} }

func (c Caller) owners() Owners { return Owners{c.home.Log} }

// Admin reports whether the caller has every run.
func (c Caller) Admin() bool { return c.Role.Covers(access.Admin) }

// right gives none where the record cannot be read.
func (c Caller) right(run string) Right {
	if c.Admin() {
		return MayShare
	}
	s, err := c.owners().Of(run)
	if right := s.rightOf(c.Identity); err == nil && right != noRight && c.home.Log.Removed(run) == nil {
		return right
	}
	return noRight
}

// Sees reports whether the caller may read a run. It asks no other server, so it can be called at every event.
func (c Caller) Sees(run string) bool { return c.right(run) >= MayRead }

// NoRun is the error for a run that the caller does not have.
func NoRun(ref string) error {
	return fault.New("run_not_found", "there is no run %q", ref).WithHint(`a user has only the runs that are theirs or shared with them, and "last" is the newest of those; its owner or an admin shares one with: remit share RUN USER`)
}

// May is Sees for any right, with the error to give.
func (c Caller) May(run string, need Right) error {
	switch right := c.right(run); {
	case right == noRight:
		return NoRun(run)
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
		if ids, err = c.home.IDs(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.home.Log.Refresh(ctx); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) || !c.Sees(id) }), nil
}

// Resolve turns a run's id, a prefix or "last" into the id of a run to which the caller has the right.
func (c Caller) Resolve(ctx context.Context, ref string, need Right) (string, error) {
	if c.Admin() {
		return c.home.Resolve(ctx, ref)
	}
	prefix := strings.ToLower(ref)
	if ref == "last" {
		prefix = ""
	}
	switch ids, err := c.ids(ctx, prefix); {
	case err != nil:
		return "", err
	case len(ids) == 0 || ref == "":
		return "", NoRun(ref)
	case len(ids) > 1 && ref != "last":
		return "", fault.New("run_ambiguous", "%d runs start with %q, among them %s and %s", len(ids), ref, ids[0], ids[1]).WithHint("give more of the id")
	default:
		if err := c.May(ids[0], need); err != nil {
			return "", err
		}
		return c.home.Resolve(ctx, ids[0]) // an owner is stored before its run
	}
}

// Find lists the caller's runs that match, and reports whether the limit left any out.
func (c Caller) Find(ctx context.Context, f index.Filter) (runs []*audit.Run, more bool, err error) {
	ids, err := c.ids(ctx, "")
	if err != nil {
		return nil, false, err
	}
	return c.home.FindAmong(ctx, ids, f)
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
	if err := c.home.Log.Refresh(ctx); err != nil {
		return Access{}, err
	}
	if err := cmp.Or(c.May(run, MayRead), c.home.Log.Removed(run)); err != nil {
		return Access{}, err
	}
	s, err := c.owners().Of(run)
	right := s.rightOf(c.Identity)
	s.Shares = slices.DeleteFunc(s.Shares, func(share Share) bool { return right < MayShare && share.User != c.User })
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
	able, err := c.home.Tokens().Has(ctx, share.User, role)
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
	if err := c.May(run, MayShare); err != nil {
		return Access{}, err
	}
	was, err := c.Access(ctx, run)
	if err == nil && (user == "" || !slices.Contains(was.Users(), user)) { // a restored share may name a user who has no token here
		err = c.home.Tokens().RequireUser(ctx, user)
	}
	if err != nil {
		return Access{}, err
	}
	was.Sharing, err = c.owners().reshare(ctx, run, user, share)
	return was, err
}
