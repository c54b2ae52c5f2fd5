// Package service declares every verb once: its request, its result, its route, the
// role that it needs, and the method of Local that does it.
//
// A verb is called on a Service, which is a home or a client of a server. The routes, the
// OpenAPI description, the client and the browser's types are all derived from the declarations.
//
// Tags say where a field of a request travels: path, query or header, or else json in the body.
// Over HTTP, a number is held to min and max, and has a default. A field that is tagged local cannot be sent.
package service

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/library"
)

// Service is where the work is done.
type Service interface {
	// Do carries out a verb. in and out point to its request and its result.
	Do(ctx context.Context, op *Op, in, out any) error
	// Resolve turns a run's id, a unique prefix of one, or "last" into an id.
	Resolve(ctx context.Context, ref string) (string, error)
	// Folder is where a run's derived files are, or "" if they are on another machine.
	Folder(run string) string
	Streams
	Close() error
}

// Streams are what lasts longer than one request.
type Streams interface {
	// Events passes on those that a run has now, and Follow goes on until nobody works on it.
	Events(ctx context.Context, run string, each func(event.Event) error) error
	Follow(ctx context.Context, run string, each func(event.Event) error) error
	// Decode returns an event's data, with its large fields.
	Decode(ctx context.Context, e event.Event) (event.Data, error)
	// Await returns a run once the delegations, or with none the run, are no longer at work.
	Await(ctx context.Context, run string, delegations []string) (*audit.Run, error)
	// WatchLibrary passes on each notice, the first of which lists it.
	WatchLibrary(ctx context.Context, each func(library.Notice) error) error
}

// Op describes a verb.
type Op struct {
	Name, Summary string
	Method, Path  string
	Role          access.Role
	In, Out       reflect.Type
	// Personal is set if it works on one user's skills and agents.
	Personal bool
	// Media are the types of a result that is a File, with spaces between.
	Media string
	// MaxUpload bounds a request that has an Upload, whose name is else UploadName.
	MaxUpload  int64
	UploadName string
	// Creates is set if it starts a run.
	Creates bool

	offline bool // it may not need the log
	right   sharing.Right
	do      func(ctx context.Context, l *Local, in, out any) error
}

// Verb is an Op with its types.
type Verb[In, Out any] struct{ *Op }

// Call carries out the verb.
func (v Verb[In, Out]) Call(ctx context.Context, s Service, in In) (out Out, err error) {
	err = s.Do(ctx, v.Op, &in, &out)
	return out, err
}

var ops []*Op

// Ops lists every verb.
func Ops() []*Op { return slices.Clone(ops) }

// verb declares one. A field of its request that is {id} in the route names a run, which do gets resolved.
func verb[In, Out any](name, route string, role access.Role, summary string, do func(*Local, context.Context, In) (Out, error), traits ...func(*Op)) Verb[In, Out] {
	op := &Op{Name: name, Summary: summary, Role: role, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](), right: sharing.MaySteer}
	if op.Method, op.Path, _ = strings.Cut(route, " "); role == access.Viewer {
		op.right = sharing.MayRead
	}
	op.do = func(ctx context.Context, l *Local, in, out any) (err error) {
		*out.(*Out), err = do(l, ctx, *in.(*In))
		return err
	}
	for _, trait := range traits {
		trait(op)
	}
	ops = append(ops, op)
	return Verb[In, Out]{op}
}

const viewer, operator, admin = access.Viewer, access.Operator, access.Admin

func offline(op *Op) { op.offline = true }

func personal(op *Op) { op.Personal, op.offline = true, true }

func ownerOnly(op *Op) { op.right = sharing.MayShare }

func creates(op *Op) { op.Creates = true }

func gives(media string) func(*Op) { return func(op *Op) { op.Media = media } }

func takes(name string, most int64) func(*Op) {
	return func(op *Op) { op.UploadName, op.MaxUpload = name, most }
}

// None is the request of a verb that needs nothing.
type None struct{}

// Invalid is the error for a request that makes no sense.
func Invalid(format string, args ...any) *fault.Error {
	return fault.New("request_invalid", format, args...)
}
