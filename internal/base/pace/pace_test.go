package pace

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// turns counts those that one who asks all the time gets.
func turns(p *Pacer, a Ask, now *time.Time, span time.Duration) (n int) {
	for end := now.Add(span); now.Before(end); {
		wait := p.Answer(a, *now)
		if *now = now.Add(max(wait, time.Millisecond)); wait == 0 {
			n++
		}
	}
	return n
}

func TestTroubleSlowsATargetUntilItIsCalm(t *testing.T) {
	var p Pacer
	now, shop := time.Now(), Ask{Rate: 10, Target: "shop"}
	assert.InDelta(t, 100, turns(&p, shop, &now, 10*time.Second), 1)
	for range 8 { // as eight workers would hear it at once
		p.Answer(Ask{Target: "shop", Trouble: true, Pause: 2 * time.Second}, now)
	}
	assert.Equal(t, 2*time.Second, p.Answer(shop, now))
	assert.InDelta(t, 20, turns(&p, Ask{Rate: 10, Target: "other"}, &now, 2*time.Second), 1)
	assert.InDelta(t, 40, turns(&p, shop, &now, 10*time.Second), 1)
	p.Answer(Ask{Target: "shop", Trouble: true}, now)
	assert.InDelta(t, 20, turns(&p, shop, &now, 10*time.Second), 1)
	now = now.Add(2 * time.Minute)
	assert.InDelta(t, 100, turns(&p, shop, &now, 10*time.Second), 1)
}

func TestAClockThatStandsUsesNoTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Clock
		began := time.Now()
		ctx, cancel := c.WithTimeout(t.Context(), time.Second)
		defer cancel()
		first, second := c.Stop(), c.Stop()
		time.AfterFunc(time.Minute, first)
		time.AfterFunc(2*time.Minute, second)
		<-ctx.Done()
		assert.Equal(t, 2*time.Minute+time.Second, time.Since(began).Round(100*time.Millisecond))
		assert.ErrorIs(t, context.Cause(ctx), context.DeadlineExceeded)
	})
}
