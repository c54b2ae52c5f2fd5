// Package pace decides when a run's requests may go, and keeps time for those that are held.
package pace

import (
	"sync"
	"time"
)

const (
	// A target in trouble gets a gap between requests, which doubles with each sign of it and halves after each calm spell.
	firstGap, longestGap = 250 * time.Millisecond, 10 * time.Second
	calmSpell            = 15 * time.Second
	longestPause         = time.Minute
)

// Ask is for a turn, unless it reports trouble.
type Ask struct {
	Rate float64 `json:"rate,omitempty"` // a second; 0 is no limit
	// Target is that of a request. Connections have none, and are counted apart.
	Target  string        `json:"target,omitempty"`
	Trouble bool          `json:"trouble,omitempty"`
	Pause   time.Duration `json:"pause,omitempty"` // that the target asked for
}

// Pacer gives turns to all of a run's workers. It is safe for concurrent use.
type Pacer struct {
	mu                  sync.Mutex
	interval            time.Duration
	request, connection time.Time // the next turns
	troubled            map[string]trouble
}

type trouble struct {
	gap      time.Duration
	at, next time.Time
}

func (t trouble) gapAt(now time.Time) time.Duration {
	if gap := t.gap >> uint(now.Sub(t.at)/calmSpell); gap >= firstGap/8 {
		return gap
	}
	return 0
}

// Answer takes a turn and returns 0, or else says how soon to ask again. No turn is
// promised ahead, so those who wait are slowed by trouble that comes meanwhile.
func (p *Pacer) Answer(a Ask, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a.Rate > 0 { // a rate only falls, and the asker may have heard of that first
		p.interval = max(p.interval, time.Duration(float64(time.Second)/a.Rate))
	}
	t := p.troubled[a.Target]
	if a.Trouble {
		p.slow(a, t, now)
		return 0
	}
	next := &p.request
	if a.Target == "" {
		next = &p.connection
	}
	if wait := max(next.Sub(now), t.next.Sub(now)); wait > 0 {
		return wait
	}
	// A turn that was taken a little late does not put off the next.
	*next = later(*next, now.Add(-min(p.interval/2, 5*time.Millisecond))).Add(p.interval)
	if t.next = now.Add(t.gapAt(now)); t.next.After(now) {
		p.troubled[a.Target] = t
	} else {
		delete(p.troubled, a.Target)
	}
	return 0
}

func (p *Pacer) slow(a Ask, t trouble, now time.Time) {
	if gap := t.gapAt(now); now.Sub(t.at) >= gap { // answers to requests that went together count once
		t.gap, t.at = min(max(2*gap, 2*p.interval, firstGap), longestGap), now
	}
	t.next = later(t.next, now.Add(max(t.gap, min(a.Pause, longestPause))))
	if p.troubled == nil {
		p.troubled = map[string]trouble{}
	}
	p.troubled[a.Target] = t
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
