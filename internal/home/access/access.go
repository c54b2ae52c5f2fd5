// Package access says who a caller is, and what it may do.
//
// A token is 256 random bits, so a plain SHA-256 of it is safe to store. The
// store is read at each check, so a revocation holds at once in every process.
package access

import (
	"slices"

	"github.com/remit/remit/internal/base/fault"
)

// Role is what a token may do. Each includes those before it.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"   // reads the library, and its user's runs
	Operator Role = "operator" // starts and steers runs, and changes its user's own skills
	Admin    Role = "admin"    // has every run, and changes the shared library, the tokens and the home
)

var roles = []Role{Viewer, Operator, Admin}

// Covers reports whether r may do what needs the other role. An unknown role may do nothing.
func (r Role) Covers(other Role) bool {
	return slices.Contains(roles, r) && slices.Index(roles, r) >= slices.Index(roles, other)
}

// Identity is a caller.
type Identity struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// User is whose runs and skills it has. The admins that a server makes itself have none.
	User string `json:"user,omitempty"`
}

// Local is a caller that can open the home's files itself, and so needs no token.
var Local = Identity{Role: Admin}

// Require fails unless the caller may do what needs the role.
func (id Identity) Require(role Role) error {
	if id.Role.Covers(role) {
		return nil
	}
	return fault.New("forbidden", "this needs the role %s, and the token %q has the role %s", role, id.Name, id.Role).
		WithHint("ask an admin for: remit tokens new NAME --role %s", role)
}
