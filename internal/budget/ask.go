package budget

import (
	"context"
	"encoding/json"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
)

// Log carries a question to the process that drives a run.
type Log interface {
	Ask(ctx context.Context, name string, question []byte) ([]byte, error)
}

// Asker returns how a session asks for each request. It must have committed what it has spent.
func Asker(log Log, run, session string) func(ctx context.Context, model string, tokens int) (*event.Failure, error) {
	return func(ctx context.Context, model string, tokens int) (*event.Failure, error) {
		var answer Answer
		encoded, err := log.Ask(ctx, Service(run), event.Marshal(Ask{session, model, tokens}))
		if err == nil {
			err = json.Unmarshal(encoded, &answer)
		}
		if answer.Trouble != nil {
			err = fault.New(answer.Trouble.Code, "%s", answer.Trouble.Message)
		}
		return answer.Refusal, err
	}
}

// PaceService is the name under which a run's driver gives connections their turns.
func PaceService(run string) string { return "pace." + run }

// Pacer returns how a worker of a cluster waits for a connection's turn, at a rate for the whole run.
func Pacer(log Log, run string) func(ctx context.Context, perSecond float64) error {
	return func(ctx context.Context, perSecond float64) error {
		if perSecond == 0 {
			return nil
		}
		var wait time.Duration
		answer, err := log.Ask(ctx, PaceService(run), event.Marshal(perSecond))
		if err == nil {
			err = json.Unmarshal(answer, &wait)
		}
		if err != nil {
			return err
		}
		select {
		case <-time.After(wait):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
