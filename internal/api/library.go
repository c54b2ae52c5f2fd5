package api

import (
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

var userParam = text("user", "Whose own skills and agents to work with. Only an admin may name another user, and gets the shared ones if it names none.")

// personal gives routes the library that the caller may work with.
func (s *server) personal(routes ...route) []route {
	for i, r := range routes {
		routes[i] = r.with(userParam)
		routes[i].handle = func(c *call) error {
			user, err := s.libraryUser(c)
			if err != nil {
				return err
			}
			c.library = s.host.LibraryOf(user)
			return r.handle(c)
		}
	}
	return routes
}

func (s *server) libraryUser(c *call) (string, error) {
	switch named, admin := c.query("user"), c.caller.Role.Covers(access.Admin); {
	case admin && named == "":
		return "", nil
	case admin:
		return named, s.app.Tokens().RequireUser(c.ctx, named)
	case c.caller.User == "" || named != "" && named != c.caller.User:
		return "", fault.New("forbidden", "only an admin may work with skills and agents that are not its own")
	}
	return c.caller.User, nil
}

// onCatalog reads the library anew, so that a caller sees its own change at once.
func onCatalog[Out any](s *server, work func(*call, *app.Catalog) (Out, error)) func(*call) (Out, error) {
	return func(c *call) (out Out, err error) {
		catalog, err := c.library.Load(c.ctx)
		if err != nil {
			if catalog, c.stale = s.library.Load(), err; catalog == nil {
				return out, err
			}
		}
		return work(c, catalog)
	}
}
