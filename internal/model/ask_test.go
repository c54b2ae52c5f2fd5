package model_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

type outcome struct {
	reply model.Reply
	err   error
}

// sequence gives its outcomes in order, and the last one for ever.
type sequence struct {
	outcomes []outcome
	asked    []time.Time
	retries  []model.Retry
}

func (s *sequence) Complete(context.Context, model.Request) (model.Reply, error) {
	next := s.outcomes[min(len(s.asked), len(s.outcomes)-1)]
	s.asked = append(s.asked, time.Now())
	return next.reply, next.err
}

func (s *sequence) ask(ctx context.Context) (model.Reply, error) {
	return model.Ask(ctx, s, model.Request{Settings: model.Settings{Provider: "openai", Name: "small"}}, func(r model.Retry) error {
		s.retries = append(s.retries, r)
		return nil
	})
}

func busy(after time.Duration) outcome {
	return outcome{err: &model.Transient{After: after, Fault: fault.New(model.CodeRateLimited, "too many").WithHint("come back")}}
}

var answered = outcome{reply: model.Reply{Text: "done", Stop: model.StopDone}}

func TestAskWaitsAsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &sequence{outcomes: []outcome{busy(47 * time.Second), answered}}
		reply, err := s.ask(t.Context())
		require.NoError(t, err)
		assert.Equal(t, answered.reply, reply)
		assert.Equal(t, []model.Retry{{Attempt: 1, Code: "model_rate_limited", Message: "too many", Wait: 47 * time.Second}}, s.retries)
		assert.Equal(t, 47*time.Second, s.asked[1].Sub(s.asked[0]))
	})
}

func TestAskBacksOffThenGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &sequence{outcomes: []outcome{busy(0)}}
		_, err := s.ask(t.Context())
		require.ErrorAs(t, err, new(*fault.Error))
		assert.Equal(t, "model_rate_limited", fault.Code(err))
		assert.Equal(t, "too many (gave up after 8 attempts); come back", fault.From(err).Text())
		require.Len(t, s.retries, 7)
		for i, most := range []float64{0.5, 1, 2, 4, 8, 16, 30} {
			assert.InDelta(t, most*7/8, s.retries[i].Wait.Seconds(), most/8+0.001)
			assert.Equal(t, s.retries[i].Wait, s.asked[i+1].Sub(s.asked[i]))
		}
	})
}

func TestAskRefusesAnUnreasonableWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &sequence{outcomes: []outcome{busy(6 * time.Hour), answered}}
		_, err := s.ask(t.Context())
		assert.Equal(t, "model_rate_limited", fault.Code(err))
		assert.ErrorContains(t, err, "a wait of 6h0m0s")
		assert.Empty(t, s.retries)
	})
}

func TestAskNeverReturnsAnUnusableReply(t *testing.T) {
	usage := &model.Usage{Input: 90, Output: 3}
	for name, c := range map[string]struct {
		reply      model.Reply
		code, says string
	}{
		"blank":             {model.Reply{Text: " \n\t", Stop: model.StopDone}, "model_empty_reply", "openai/small"},
		"only reasoning":    {model.Reply{Reasoning: []model.Reasoning{{Text: "hm"}}, Stop: model.StopDone}, "model_empty_reply", "no text"},
		"refusal":           {model.Reply{Text: "I will\nnot.", Stop: model.StopRefusal}, "model_refused", `"I will not."`},
		"refusal in a call": {model.Reply{Calls: []model.Call{{Name: "exec"}}, Stop: model.StopRefusal}, "model_refused", "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.reply.Usage = usage
				s := &sequence{outcomes: []outcome{{reply: c.reply}}}
				reply, err := s.ask(t.Context())
				assert.Equal(t, c.code, fault.Code(err))
				assert.ErrorContains(t, err, c.says)
				assert.Equal(t, model.Reply{Usage: usage, Stop: c.reply.Stop}, reply)
				require.Len(t, s.retries, 2)
				assert.Equal(t, usage, s.retries[0].Usage)

				s = &sequence{outcomes: []outcome{busy(0), busy(0), {reply: c.reply}, answered}}
				reply, err = s.ask(t.Context())
				require.NoError(t, err, "waits for the server do not use up the tries for a good reply")
				assert.Equal(t, "done", reply.Text)
			})
		})
	}
}

func TestAskReturnsACutReplyThatHasCalls(t *testing.T) {
	cut := model.Reply{Calls: []model.Call{{Name: "exec", Arguments: `{"comm`}}, Stop: model.StopLength}
	reply, err := (&sequence{outcomes: []outcome{{reply: cut}}}).ask(t.Context())
	require.NoError(t, err)
	assert.Equal(t, cut, reply)
}

func TestAskStopsWithTheErrorOfOnRetry(t *testing.T) {
	s := &sequence{outcomes: []outcome{busy(0), answered}}
	lost := errors.New("the session has another owner")
	_, err := model.Ask(t.Context(), s, model.Request{}, func(model.Retry) error { return lost })
	assert.Same(t, lost, err)
	assert.Len(t, s.asked, 1)
}

func TestAskEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		s := &sequence{outcomes: []outcome{busy(time.Minute), answered}}
		_, err := s.ask(ctx)
		assert.Equal(t, context.DeadlineExceeded, err)
		assert.Equal(t, time.Second, time.Since(s.asked[0]))
	})
}
