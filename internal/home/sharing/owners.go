// Package sharing says whose each run is, and holds a caller to the runs that are theirs or shared with them.
package sharing

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/record/backup"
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

// Owners is the Sharing of every run of a log.
type Owners struct{ Log *eventlog.Log }

func (o Owners) rows() eventlog.Table { return o.Log.Table(backup.OwnersTable) }

func parseSharing(run string, row []byte) (Sharing, error) {
	s := Sharing{Shares: []Share{}}
	if row != nil && json.Unmarshal(row, &s) != nil {
		return Sharing{}, fault.New(eventlog.ErrCorrupt.Code, "the record of who owns run %.8s cannot be read", run).
			WithHint("only admins see the run; delete log/%s/%s and restore a backup", backup.OwnersTable, run)
	}
	return s, nil
}

// Of returns that of one run.
func (o Owners) Of(run string) (Sharing, error) {
	row, err := o.rows().Get(run)
	if err != nil {
		return Sharing{}, err
	}
	return parseSharing(run, row)
}

// Owner is the user whose library a run goes on with, whoever resumes it.
func (o Owners) Owner(ctx context.Context, run string) (string, error) {
	if err := o.Log.Refresh(ctx); err != nil {
		return "", err
	}
	s, err := o.Of(run)
	return s.Owner, err
}

// ErrTaken means that a run has another owner.
var ErrTaken = errors.New("the run is another's")

// Claim gives a run its owner, or fails with ErrTaken if it has another.
func (o Owners) Claim(ctx context.Context, run, user string) error {
	return o.rows().Update(ctx, run, func(row []byte) ([]byte, error) {
		if row == nil {
			return event.Marshal(Sharing{Owner: user, Shares: []Share{}}), nil
		}
		if s, err := parseSharing(run, row); err != nil || s.Owner != user {
			return nil, ErrTaken
		}
		return row, nil
	})
}

// Exists reports whether the log has any of a run, or its tombstone. In doubt, it has.
func (o Owners) Exists(ctx context.Context, run string) bool {
	events, err := o.Log.Session(run, run).Read(ctx)
	return err != nil || len(events) > 0 || o.Log.Removed(run) != nil
}

// Unclaim takes back the claim to a run that did not come to be.
func (o Owners) Unclaim(ctx context.Context, run string) {
	if ctx.Err() == nil && !o.Exists(ctx, run) {
		_ = o.disown(ctx, run) // a row with no run gives nobody anything
	}
}

func (o Owners) disown(ctx context.Context, run string) error {
	return o.rows().Update(ctx, run, func([]byte) ([]byte, error) { return nil, nil })
}

// DisownRemoved drops the owner and the shares of each run that has a tombstone.
func (o Owners) DisownRemoved(ctx context.Context) error {
	tombstones, err := o.Log.Removals.Tombstones()
	for _, t := range tombstones {
		if row, _ := o.rows().Get(t.Run); row != nil { // what cannot be read goes too
			err = errors.Join(err, o.disown(ctx, t.Run))
		}
	}
	return err
}

// reshare replaces a user's share with the one given, or with none.
func (o Owners) reshare(ctx context.Context, run, user string, share *Share) (s Sharing, err error) {
	err = o.rows().Update(ctx, run, func(row []byte) (_ []byte, err error) {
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
		return event.Marshal(s), o.Log.Removed(run)
	})
	return s, err
}
