package budget

import (
	"context"
	"encoding/json"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/pace"
)

// Log carries a question to the process that drives a run.
type Log interface {
	Ask(ctx context.Context, name string, question []byte) ([]byte, error)
}

// Asker returns how a session asks for each request. It must have committed what it has spent.
func Asker(log Log, run, session string) func(context.Context, event.Reserved) (Answer, error) {
	return func(ctx context.Context, wanted event.Reserved) (Answer, error) {
		for wait := firstWait; ; wait = min(2*wait, longestWait) {
			var answer Answer
			encoded, err := log.Ask(ctx, Service(run), event.Marshal(Ask{session, wanted}))
			if err == nil {
				err = json.Unmarshal(encoded, &answer)
			}
			if answer.Trouble != nil {
				err = fault.New(answer.Trouble.Code, "%s", answer.Trouble.Message)
			}
			if err != nil || !answer.Wait {
				return answer, err
			}
			if err := pause(ctx, wait); err != nil {
				return Answer{}, err
			}
		}
	}
}

// How long a session waits before it asks again, while other requests hold what is left.
const firstWait, longestWait = 10 * time.Millisecond, 500 * time.Millisecond

func pause(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// PaceService is the name under which a run's driver gives requests and connections their turns.
func PaceService(run string) string { return "pace." + run }

// AskTurn is how a worker of a cluster reaches the pacer of the whole run.
func AskTurn(ctx context.Context, log Log, run string, a pace.Ask) (wait time.Duration, err error) {
	answer, err := log.Ask(ctx, PaceService(run), event.Marshal(a))
	if err == nil {
		err = json.Unmarshal(answer, &wait)
	}
	return wait, err
}
