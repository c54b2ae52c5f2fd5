package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"sync"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/service"
)

const maxJSON = 1 << 20

// route is one operation of the API.
type route struct {
	*service.Op
	handle func(*call) error
}

// routes has one for each verb, and those that stay open or describe the others.
func (s *server) routes() (all []route) {
	for _, op := range service.Ops() {
		all = append(all, route{op, func(c *call) error { return s.carryOut(c, op) }})
	}
	document := sync.OnceValue(func() json.RawMessage { return describe(all) })
	all = append(all,
		own[followRequest, service.File]("followRun", "/runs/{id}/events", "Follow a run's events. Each frame's id is a cursor, and its data the stored event.", s.events),
		own[awaitRequest, audit.Run]("awaitRun", "/runs/{id}/await", "Wait until a run or a delegation has ended, or nobody works on it, and show the run", s.await),
		own[service.None, service.File]("followNotices", "/notices", "Hear of changes: runs.changed, skills.changed and skills.reload_failed", s.listen),
		own[service.None, json.RawMessage]("describeAPI", "/openapi.json", "This description", func(c *call, _ service.None) error { return c.send(http.StatusOK, document()) }),
	)
	return all
}

// own is a route that is no verb. A File that it answers with is a stream of events.
func own[In, Out any](name, path, summary string, handle func(*call, In) error) route {
	op := &service.Op{Name: name, Summary: summary, Method: http.MethodGet, Path: path, Role: access.Viewer, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out]()}
	if op.Out == reflect.TypeFor[service.File]() {
		op.Media = eventStream
	}
	return route{op, func(c *call) error {
		var in In
		if err := c.bind(op, &in); err != nil {
			return err
		}
		return handle(c, in)
	}}
}

func (r route) maxBody() int64 {
	if r.HasBody() {
		return maxJSON
	}
	return r.MaxUpload
}

func (s *server) carryOut(c *call, op *service.Op) (err error) {
	if op.Personal {
		if c.service.User, err = s.libraryUser(c); err != nil {
			return err
		}
	}
	in, out := reflect.New(op.In).Interface(), reflect.New(op.Out).Interface()
	if err := c.bind(op, in); err != nil {
		return err
	}
	do := func() error { return c.service.Do(c.ctx, op, in, out) }
	if u, is := in.(service.Uploader); is && u.Uploaded() != nil {
		err = c.withUpload(u.Uploaded(), op.UploadName, do)
	} else {
		err = do()
	}
	if err != nil {
		return err
	}
	status := http.StatusOK
	switch out := out.(type) {
	case service.Downloader:
		return c.download(out.Download())
	case service.Pager:
		c.page(out.Paged())
	case *service.Work:
		if op.Creates {
			c.w.Header().Set("Location", prefix+"/runs/"+out.ID)
		}
		if op.Creates && out.Opened > 0 {
			status = http.StatusCreated
		}
	}
	return c.send(status, service.Body(out))
}

func (s *server) libraryUser(c *call) (string, error) {
	switch named, admin := c.r.URL.Query().Get("user"), c.caller.Role.Covers(access.Admin); {
	case admin && named == "":
		return "", nil
	case admin:
		return named, s.host.Tokens().RequireUser(c.ctx, named)
	case c.caller.User == "" || named != "" && named != c.caller.User:
		return "", fault.New("forbidden", "only an admin may work with skills and agents that are not its own")
	}
	return c.caller.User, nil
}
