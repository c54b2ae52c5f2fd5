package api

import (
	"net/http"

	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
)

func (s *server) shareRoutes() []route {
	return []route{
		get("/runs/{id}/shares", "listShares", "Say whose a run is, and whom it is shared with", onRun(func(c *call, run string) (app.Access, error) {
			return c.home.Access(c.ctx, run)
		})),
		post(access.Operator, "/runs/{id}/shares", "shareRun", "Let another user read a run, or steer it too", func(c *call, in app.Share) (app.Access, error) {
			if in.User == "" {
				return app.Access{}, invalid(`"user" is missing`).WithHint(`send {"user":"NAME"}`)
			}
			return s.reshare(c, func(run string) (app.Access, error) { return c.home.Share(c.ctx, run, in) })
		}),
		act(access.Operator, http.MethodDelete, "/runs/{id}/shares/{user}", "unshareRun", "Take a run from a user. Their open streams of it end.", func(c *call) (app.Access, error) {
			return s.reshare(c, func(run string) (app.Access, error) { return c.home.Unshare(c.ctx, run, c.path("user")) })
		}),
	}
}

func (s *server) reshare(c *call, change func(run string) (app.Access, error)) (app.Access, error) {
	run, err := c.home.Resolve(c.ctx, c.path("id"), app.MayShare)
	if err != nil {
		return app.Access{}, err
	}
	was, err := c.home.Access(c.ctx, run)
	if err != nil {
		return was, err
	}
	is, err := change(run)
	if err == nil {
		s.notices.publish(runChanged(run, was.Users()...))
	}
	return is, err
}
