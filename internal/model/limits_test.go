package model_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/model"
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{
		"Attempts at a request":                            {Exact: true, Try: attemptsOf(&model.Transient{Fault: fault.New(model.CodeUnavailable, "it is away")})},
		"Attempts that end empty, refused, cut or stalled": {Exact: true, Try: attemptsOf(nil)},
	}.Test(t)
}

// late answers at one attempt. Before it, it gives the failure, or with none an empty reply.
type late struct {
	attempt int
	failure error
}

func (l *late) Complete(context.Context, model.Request) (model.Reply, error) {
	if l.attempt--; l.attempt > 0 {
		return model.Reply{}, l.failure
	}
	return model.Reply{Text: "Done."}, nil
}

func attemptsOf(failure error) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		return func(context.Context) (said string) {
			synctest.Test(t, func(t *testing.T) {
				_, err := model.Ask(t.Context(), &late{n, failure}, model.Request{}, nil)
				said = doctest.Told(err)
			})
			return said
		}
	}
}
