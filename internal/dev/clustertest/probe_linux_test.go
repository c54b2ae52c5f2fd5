package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

// probe is an event that only this test writes.
type probe struct{ Writer, N int }

func (probe) Type() event.Type { return "test/probe" }

// attempt is one compare-and-set: it makes the session's head To, if that is From.
type attempt struct {
	Session  string
	From, To string
}

type outcome int

const (
	stored outcome = iota
	conflict
	unknown
)

// register is what each session must behave as.
var register = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		bySession := map[string][]porcupine.Operation{}
		for _, op := range history {
			session := op.Input.(attempt).Session
			bySession[session] = append(bySession[session], op)
		}
		return slices.Collect(maps.Values(bySession))
	},
	Init: func() any { return "" },
	Step: func(head, input, output any) (bool, any) {
		if a := input.(attempt); output == stored {
			return head == a.From, a.To
		}
		return head != input.(attempt).From, head
	},
}

// probes race each other to append to the same sessions, each through another NATS server at first.
// One of them also notes every event of the cluster that it is shown.
type probes struct {
	logs []*eventlog.Log
	runs []string
	stop func()

	mu      sync.Mutex
	history []porcupine.Operation
	shown   map[string]bool
}

func startProbes(t *testing.T, l *lab) *probes {
	ctx, cancel := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	p := &probes{runs: []string{uuid.NewString(), uuid.NewString()}, shown: map[string]bool{}, stop: func() { cancel(); writers.Wait() }}
	for _, n := range l.nats {
		log, err := eventlog.Open(t.TempDir(), eventlog.Options{Cluster: &eventlog.ClusterOptions{URL: "nats://" + n.address(0), Wait: ctx, Node: eventlog.Node{Role: eventlog.Worker, Name: "probe"}}})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, log.Close()) })
		p.logs = append(p.logs, log)
	}
	t.Cleanup(p.stop)
	for i, log := range p.logs {
		for _, run := range p.runs {
			writers.Go(func() { p.write(ctx, log.Session(run, run), run, i) })
		}
	}
	writers.Go(func() {
		for after := uint64(0); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			after, _ = p.logs[0].Scan(ctx, "", after, func(c eventlog.Commit) error {
				events, err := c.Events()
				p.note(events)
				return err
			})
		}
	})
	return p
}

func (p *probes) note(events []event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range events {
		p.shown[e.Hash] = true
	}
}

var epoch = time.Now()

func (p *probes) write(ctx context.Context, session *eventlog.Session, run string, writer int) {
	for n := 0; ctx.Err() == nil; n++ {
		events, err := session.Read(ctx)
		if p.note(events); err != nil {
			continue
		}
		time.Sleep(rand.N(60 * time.Millisecond))
		var data event.Data = probe{writer, n}
		if session.Head().Seq == 0 {
			data = event.RunStarted{Objective: fmt.Sprint("Probe ", writer, n)}
		}
		from := session.Head().Hash
		op := porcupine.Operation{ClientId: writer, Input: attempt{run, from, session.Add(data).Hash}, Call: int64(time.Since(epoch)), Output: unknown}
		if err := session.Commit(ctx); err == nil {
			op.Output = stored
		} else if errors.Is(err, eventlog.ErrConflict) {
			op.Output = conflict
		}
		op.Return = int64(time.Since(epoch))
		p.mu.Lock()
		p.history = append(p.history, op)
		p.mu.Unlock()
		time.Sleep(rand.N(200 * time.Millisecond))
	}
}

// check takes the hashes of all events that the log has in the end.
func (p *probes) check(t *testing.T, final map[string]bool) {
	for hash := range p.shown {
		require.True(t, final[hash], "the event %s was shown, and is gone", hash)
	}
	counts := map[outcome]int{}
	var settled []porcupine.Operation
	for _, op := range p.history {
		counts[op.Output.(outcome)]++
		switch kept := final[op.Input.(attempt).To]; {
		case op.Output != unknown:
			require.Equal(t, op.Output == stored, kept, "%+v", op)
		case kept: // at any time since it was sent
			op.Output, op.Return = stored, math.MaxInt64
		default:
			continue
		}
		settled = append(settled, op)
	}
	require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(register, settled, 5*time.Minute))
	require.Positive(t, min(counts[stored], counts[conflict]), "the probes raced")
	t.Logf("%d events were shown, and kept. Linearizable: %d appends stored, %d refused, %d with no answer.", len(p.shown), counts[stored], counts[conflict], counts[unknown])
}

func TestTheRegisterRefusesALostWrite(t *testing.T) {
	op := func(from, to string, result outcome, at int64) porcupine.Operation {
		return porcupine.Operation{Input: attempt{"s", from, to}, Output: result, Call: at, Return: at + 1}
	}
	assert.True(t, porcupine.CheckOperations(register, []porcupine.Operation{op("", "a", stored, 0), op("", "b", conflict, 2)}))
	assert.False(t, porcupine.CheckOperations(register, []porcupine.Operation{op("", "a", stored, 0), op("", "b", stored, 2)}))
	assert.False(t, porcupine.CheckOperations(register, []porcupine.Operation{op("", "a", stored, 0), op("a", "b", conflict, 2)}))
}
