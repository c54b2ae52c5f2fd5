package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/layout"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/service"
)

// Do implements service.Service.
func (c *Client) Do(ctx context.Context, op *service.Op, in, out any) error {
	r, err := c.encode(op, in)
	if err != nil {
		return err
	}
	if u, is := in.(service.Uploader); is && u.Uploaded() != nil {
		file, name, err := open(u.Uploaded())
		if err != nil {
			return err
		}
		defer file.Close()
		r.file = file
		r.query.Set("name", name)
	}
	if d, is := out.(service.Downloader); is {
		d.Download().Write = func(w io.Writer) error { return c.copy(ctx, r, w) }
		return nil
	}
	if op == service.StartRun.Op || op == service.CreateSkill.Op {
		return c.start(ctx, r, out)
	}
	return c.receive(ctx, r, out)
}

func (c *Client) encode(op *service.Op, in any) (request, error) {
	r := request{method: op.Method, path: strings.ReplaceAll(op.Path, "...}", "}"), query: url.Values{}, header: map[string]string{}}
	if s, is := in.(service.Sendable); is {
		if err := s.SendTo(service.Target{Shared: c.home != "", Model: c.opts.Model}); err != nil {
			return r, err
		}
	}
	for _, p := range op.Params(in) {
		text := fmt.Sprint(p.Value)
		if list, is := reflect.TypeAssert[[]string](p.Value); is {
			text = strings.Join(list, ",")
		}
		switch {
		case p.In == "path":
			r.path = strings.Replace(r.path, "{"+p.Name+"}", escape(text), 1)
		case p.Value.IsZero():
		case p.In == "query":
			r.query.Set(p.Name, text)
		case p.In == "header":
			r.header[p.Name] = text
		default:
			return r, service.Unsupported(p.Name, service.OnTheServer)
		}
	}
	if op.HasBody() {
		r.json = body(in)
	}
	return r, nil
}

// body has the values of secrets, of which JSON gives only the names.
func body(in any) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(event.Marshal(in), &members) // a request is an object
	if members["secrets"] != nil {
		members["secrets"] = event.Marshal(reflect.ValueOf(in).Elem().FieldByName("Secrets").Interface().(secret.Set).Reveal())
	}
	return members
}

// start asks again under the same key if the answer is lost, which starts nothing twice.
func (c *Client) start(ctx context.Context, r request, out any) error {
	r.header["Idempotency-Key"] = rand.Text()
	err := c.receive(ctx, r, out)
	if !passing(err) || unsent(err) {
		return err
	}
	if err = c.outlast(ctx, min(c.outage, time.Minute), func(func()) error { return c.receive(ctx, r, out) }); passing(err) {
		return fault.From(err).WithHint("the run may have started; see: remit ls")
	}
	return err
}

// Resolve implements service.Service. A run that is damaged or removed has no view to take
// the id from, so ref stands for it, and the verb's own route says what is wrong.
func (c *Client) Resolve(ctx context.Context, ref string) (string, error) {
	run, err := service.ShowRun.Call(ctx, c, service.RunRef{Run: ref})
	switch code := fault.Code(err); {
	case err == nil:
		return run.ID, nil
	case code == "log_corrupt" || code == "import_incomplete" || (code == "run_removed" && event.IsID(ref)):
		return ref, nil
	}
	return "", err
}

// Folder implements service.Service.
func (c *Client) Folder(run string) string {
	if c.home == "" {
		return ""
	}
	return layout.Home(c.home).Run(run)
}
