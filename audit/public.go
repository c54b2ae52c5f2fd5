package audit

import (
	"cmp"
	"context"
	"maps"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

// Public is a record as it may leave the home: without its local paths and, unless they are asked for, its credentials.
func Public(record Record, withCredentials bool) Record {
	if _, exported := record.(*Archive); exported {
		return record
	}
	return public{record, withCredentials, map[string]string{}}
}

type public struct {
	Record
	withCredentials bool
	private         map[string]string
}

func (p public) Events(ctx context.Context, each func(event.Event) error) error {
	return p.Record.Events(ctx, func(e event.Event) error {
		maps.Copy(p.private, e.Private)
		return each(e)
	})
}

func (p public) Object(ctx context.Context, digest string) ([]byte, error) {
	if kind, private := p.private[digest]; private && (kind != event.Credential || !p.withCredentials) {
		return nil, eventlog.ErrWithheld
	}
	return p.Record.Object(ctx, digest)
}

// Credentials returns what puts back those that a record has.
func Credentials(ctx context.Context, record Record) func(string) string {
	values := map[string]string{}
	_ = record.Events(ctx, func(e event.Event) error { // what cannot be read stays a marker
		for digest, kind := range e.Private {
			if marker := event.Marker(kind, digest); kind == event.Credential && values[marker] == "" {
				object, _ := record.Object(ctx, digest)
				values[marker] = cmp.Or(event.PrivateValue(object), marker)
			}
		}
		return nil
	})
	return func(text string) string {
		return event.MapMarkers(text, func(marker string) string { return cmp.Or(values[marker], marker) })
	}
}
