package importer

import (
	"context"
	"maps"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// objects is a manifest.Store in memory.
type objects map[string][]byte

func (o objects) put(content []byte) string {
	digest := event.Digest(content)
	o[digest] = content
	return digest
}

func (o objects) HasObject(_ context.Context, digest string) (bool, error) {
	_, has := o[digest]
	return has, nil
}

func (o objects) PutObject(_ context.Context, content []byte) (string, error) {
	return o.put(content), nil
}

// record is an audit.Record in memory. It keeps each event as its line, so what
// is verified is what will be stored.
type record struct {
	run     string
	lines   [][]byte
	heads   map[string]event.Head
	objects objects
}

func (r *record) add(session string, at time.Time, data event.Data) (seq uint64) {
	e, made := event.New(r.run, session, r.heads[session], at, data)
	maps.Copy(r.objects, made)
	r.lines, r.heads[session] = append(r.lines, e.Line()), e.Head()
	return e.Seq
}

func (r *record) ID() string { return r.run }

func (r *record) Events(ctx context.Context, each func(event.Event) error) error {
	for _, line := range r.lines {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		e, err := event.Parse(line)
		if err == nil {
			err = each(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *record) Object(_ context.Context, digest string) ([]byte, error) {
	content, has := r.objects[digest]
	if !has {
		return nil, fault.New(eventlog.ErrCorrupt.Code, "object %s is missing", digest)
	}
	return content, nil
}
