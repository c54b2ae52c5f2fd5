package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// Token is what is known of a token. A revoked one is kept, so that its name in
// a run's events never comes to mean another.
type Token struct {
	Identity
	Created time.Time `json:"createdAt"`
	Revoked time.Time `json:"revokedAt,omitzero"`
}

// Issued is a new token with its secret, which is shown this once.
type Issued struct {
	Token
	Secret string `json:"token"`
}

type stored struct {
	Token
	Digest string `json:"sha256"`
}

// store keeps tokens.
type store interface {
	// read returns every token as it is now, oldest first.
	read(ctx context.Context) ([]stored, error)
	// update stores what change makes of the token with that name, which is nil if there is none.
	update(ctx context.Context, name string, change func(*stored) (stored, error)) error
}

// Tokens is the named tokens of a home, or of a cluster.
type Tokens struct{ store store }

// NewSecret returns a secret that cannot be guessed.
func NewSecret() string {
	var random [32]byte
	_, _ = rand.Read(random[:]) // it never fails
	return "remit_" + hex.EncodeToString(random[:])
}

// Same compares two secrets in a time that depends on neither.
func Same(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(event.Digest([]byte(a))), []byte(event.Digest([]byte(b)))) == 1
}

func (t Tokens) read(ctx context.Context) ([]stored, error) {
	all, err := t.store.read(ctx)
	for i := range all {
		all[i].User = cmp.Or(all[i].User, all[i].Name)
	}
	return all, err
}

// Identify returns the holder of a secret, if it is that of a token in force.
func (t Tokens) Identify(ctx context.Context, secret string) (id Identity, ok bool, err error) {
	all, err := t.read(ctx)
	given := []byte(event.Digest([]byte(secret)))
	for _, s := range all {
		if subtle.ConstantTimeCompare(given, []byte(s.Digest)) == 1 && s.Revoked.IsZero() {
			return s.Identity, true, nil
		}
	}
	return Identity{}, false, err
}

// List returns every token, oldest first.
func (t Tokens) List(ctx context.Context) ([]Token, error) {
	all, err := t.read(ctx)
	tokens := make([]Token, len(all))
	for i, s := range all {
		tokens[i] = s.Token
	}
	return tokens, err
}

// RequireUser fails unless a token names the user, or once did.
func (t Tokens) RequireUser(ctx context.Context, user string) error {
	all, err := t.read(ctx)
	if err == nil && !slices.ContainsFunc(all, func(s stored) bool { return s.User == user }) {
		return fault.New("user_not_found", "no token names the user %.80q", user).WithHint("check the name; an admin adds a user with: remit tokens new NAME --user USER")
	}
	return err
}

// Has reports whether the user has a token in force that covers the role.
func (t Tokens) Has(ctx context.Context, user string, role Role) (bool, error) {
	all, err := t.read(ctx)
	return slices.ContainsFunc(all, func(s stored) bool { return s.User == user && s.Revoked.IsZero() && s.Role.Covers(role) }), err
}

// A name cannot start with "@", which marks the tokens that a server makes itself.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// Issue makes a token. Unless id names a user, the token's name is the user's too.
func (t Tokens) Issue(ctx context.Context, id Identity, now time.Time) (Issued, error) {
	id.User = cmp.Or(id.User, id.Name)
	if err := t.check(ctx, id); err != nil {
		return Issued{}, err
	}
	issued := Issued{Token{Identity: id, Created: now.UTC().Truncate(time.Second)}, NewSecret()}
	fresh := stored{issued.Token, event.Digest([]byte(issued.Secret))}
	err := t.store.update(ctx, id.Name, func(old *stored) (stored, error) {
		if old != nil && old.Digest != fresh.Digest {
			return fresh, fault.New("token_exists", "the name %q is taken", id.Name).WithHint("choose another: events record the name, so it is never used twice")
		}
		return fresh, nil
	})
	if err != nil {
		return Issued{}, err
	}
	return issued, nil
}

func (t Tokens) check(ctx context.Context, id Identity) error {
	for _, name := range []string{id.Name, id.User} {
		if !validName.MatchString(name) {
			return fault.New("usage", "%q cannot name a token or a user", name).WithHint(`use up to 64 letters, digits and ".", "_", "@" or "-", starting with a letter or a digit`)
		}
	}
	if !slices.Contains(roles, id.Role) {
		return fault.New("usage", "there is no role %q", id.Role).WithHint("choose viewer, operator or admin")
	}
	all, err := t.read(ctx)
	for _, s := range all {
		if s.User != id.User && strings.EqualFold(s.User, id.User) { // some file systems would give the two one folder
			return fault.New("user_exists", "there is a user %q, which differs from %q only in case", s.User, id.User).WithHint("name that user, or another")
		}
	}
	return err
}

// Revoke ends a token for good.
func (t Tokens) Revoke(ctx context.Context, name string, now time.Time) (token Token, err error) {
	missing := fault.New("token_not_found", "there is no token %q", name).WithHint("see: remit tokens ls")
	if !validName.MatchString(name) {
		return token, missing
	}
	err = t.store.update(ctx, name, func(s *stored) (stored, error) {
		if s == nil {
			return stored{}, missing
		}
		if s.Revoked.IsZero() {
			s.Revoked = now.UTC().Truncate(time.Second)
		}
		token = s.Token
		return *s, nil
	})
	return token, err
}
