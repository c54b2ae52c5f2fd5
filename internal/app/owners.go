package app

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/backup"
	"github.com/remit/remit/internal/fault"
)

// Sharing says whose a run is. It is kept outside the run's chain, so no export carries it.
// A run with no owner was started by a command on the server, or by an admin with no user.
type Sharing struct {
	Owner  string  `json:"owner,omitempty"`
	Shares []Share `json:"shares"`
}

// Share lets a user read a run.
type Share struct {
	User  string `json:"user"`
	Steer bool   `json:"steer,omitempty" jsonschema_description:"The user may also do to the run all that their role allows, but share it."`
}

// Right is what a caller may do to a run, as far as its role allows. Each includes those before it.
type Right int

// The rights.
const (
	noRight Right = iota
	MayRead
	MaySteer
	MayShare
)

var rightNames = []string{"none", "read", "steer", "share"}

// MarshalText implements encoding.TextMarshaler.
func (r Right) MarshalText() ([]byte, error) { return []byte(rightNames[r]), nil }

// UnmarshalText takes a right that this release does not know for none.
func (r *Right) UnmarshalText(text []byte) error {
	*r = max(noRight, Right(slices.Index(rightNames, string(text))))
	return nil
}

func (s Sharing) rightOf(caller access.Identity) Right {
	i := slices.IndexFunc(s.Shares, func(share Share) bool { return share.User == caller.User })
	switch {
	case caller.Role.Covers(access.Admin), caller.User != "" && caller.User == s.Owner:
		return MayShare
	case i < 0:
		return noRight
	case s.Shares[i].Steer:
		return MaySteer
	}
	return MayRead
}

// Users lists the owner and those whom the run is shared with.
func (s Sharing) Users() []string {
	users := []string{s.Owner}
	for _, share := range s.Shares {
		users = append(users, share.User)
	}
	return users
}

func (a *App) owners() eventlog.Table { return a.log.Table(backup.OwnersTable) }

func parseSharing(run string, row []byte) (Sharing, error) {
	s := Sharing{Shares: []Share{}}
	if row != nil && json.Unmarshal(row, &s) != nil {
		return Sharing{}, fault.New(eventlog.ErrCorrupt.Code, "the record of who owns run %.8s cannot be read", run).
			WithHint("only admins see the run; delete log/%s/%s and restore a backup", backup.OwnersTable, run)
	}
	return s, nil
}

func (a *App) sharing(run string) (Sharing, error) {
	row, err := a.owners().Get(run)
	if err != nil {
		return Sharing{}, err
	}
	return parseSharing(run, row)
}

// ownerOf is the user whose library a run goes on with, whoever resumes it.
func (a *App) ownerOf(ctx context.Context, run string) (string, error) {
	if err := a.log.Refresh(ctx); err != nil {
		return "", err
	}
	s, err := a.sharing(run)
	return s.Owner, err
}

var errTaken = errors.New("the run is another's")

// claim gives a run its owner, or fails with errTaken if it has another.
func (a *App) claim(ctx context.Context, run, user string) error {
	return a.owners().Update(ctx, run, func(row []byte) ([]byte, error) {
		if row == nil {
			return event.Marshal(Sharing{Owner: user, Shares: []Share{}}), nil
		}
		if s, err := parseSharing(run, row); err != nil || s.Owner != user {
			return nil, errTaken
		}
		return row, nil
	})
}

// exists reports whether the log has any of a run, or its tombstone. In doubt, it has.
func (a *App) exists(ctx context.Context, run string) bool {
	events, err := a.log.Session(run, run).Read(ctx)
	return err != nil || len(events) > 0 || a.log.Removed(run) != nil
}

// unclaim takes back the claim to a run that did not come to be.
func (a *App) unclaim(ctx context.Context, run string) {
	if ctx.Err() == nil && !a.exists(ctx, run) {
		_ = a.disown(ctx, run) // a row with no run gives nobody anything
	}
}

func (a *App) disown(ctx context.Context, run string) error {
	return a.owners().Update(ctx, run, func([]byte) ([]byte, error) { return nil, nil })
}

// disownRemoved drops the owner and the shares of each run that has a tombstone.
func (a *App) disownRemoved(ctx context.Context) error {
	tombstones, err := a.log.Tombstones()
	for _, t := range tombstones {
		if row, _ := a.owners().Get(t.Run); row != nil { // what cannot be read goes too
			err = errors.Join(err, a.disown(ctx, t.Run))
		}
	}
	return err
}

// reshare replaces a user's share with the one given, or with none.
func (a *App) reshare(ctx context.Context, run, user string, share *Share) (s Sharing, err error) {
	err = a.owners().Update(ctx, run, func(row []byte) (_ []byte, err error) {
		if s, err = parseSharing(run, row); err != nil {
			return nil, err
		}
		if user == s.Owner {
			return nil, fault.New("share_invalid", "run %.8s is that of %q", run, user).WithHint("name another user")
		}
		if s.Shares = slices.DeleteFunc(s.Shares, func(other Share) bool { return other.User == user }); share != nil {
			s.Shares = append(s.Shares, *share)
		}
		slices.SortFunc(s.Shares, func(x, y Share) int { return strings.Compare(x.User, y.User) })
		return event.Marshal(s), a.log.Removed(run)
	})
	return s, err
}
