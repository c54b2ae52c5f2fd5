package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/eventlog/event"
)

// A cluster has a queue for each set of needs, with one consumer that all its workers share.
// A table lists the queues, so that a worker pulls only from those whose needs it meets.

const (
	queueTable = "queues"
	pullWait   = 5 * time.Second
)

// Offer puts w on the queue of the workers that have all that it needs.
func (c *Cluster) Offer(ctx context.Context, needs []string, w Work) error {
	listed := event.Marshal(append([]string{}, slices.Sorted(slices.Values(needs))...))
	queue := event.Digest(listed)[:16]
	if seen, _ := c.queues.Load(queue); seen != c.log.link.current() { // the consumer may have gone with the connection
		connection := c.log.link.current()
		err := c.log.retry(ctx, func(ctx context.Context) error {
			_, err := c.log.js.CreateOrUpdateConsumer(ctx, workStream, jetstream.ConsumerConfig{
				Durable: queue, FilterSubject: workPrefix + queue + ".>", AckPolicy: jetstream.AckExplicitPolicy,
				AckWait: 2 * time.Second, MaxWaiting: 100_000, // a paused worker keeps a hint no longer than that
			})
			return err
		})
		if err == nil {
			err = c.log.Table(queueTable).Update(ctx, queue, func([]byte) ([]byte, error) { return listed, nil })
		}
		if err != nil {
			return err
		}
		c.queues.Store(queue, connection)
	}
	return c.log.Queue(queue).Put(ctx, w)
}

// TakeOffers passes on work whose needs this node meets, until ctx ends. It puts a
// token in slots for each, and takes no work while slots is full.
func (c *Cluster) TakeOffers(ctx context.Context, slots chan struct{}, each func(Work)) {
	var pulling sync.WaitGroup
	defer pulling.Wait()
	for known := map[string]bool{}; ctx.Err() == nil; {
		c.member.mu.Lock()
		node := c.member.node
		c.member.mu.Unlock()
		queues, _ := c.log.Table(queueTable).Keys() // a mirror cannot fail
		for _, queue := range queues {
			var needs []string
			if !known[queue] && json.Unmarshal(c.tables.row(queueTable, queue).value, &needs) == nil && len(node.Lacks(needs)) == 0 {
				pulling.Go(func() { c.pull(ctx, queue, slots, each) })
			}
			known[queue] = true
		}
		_ = pause(ctx, 50*time.Millisecond) // the loop sees its end
	}
}

// pull has no slot while it waits, since one may be wanted for another queue.
func (c *Cluster) pull(ctx context.Context, queue string, slots chan struct{}, each func(Work)) {
	for {
		select {
		case slots <- struct{}{}:
			<-slots
		case <-ctx.Done():
			return
		}
		msg, err := c.next(ctx, queue)
		if err != nil {
			_ = pause(ctx, 200*time.Millisecond) // the heartbeat tells of an outage
		}
		if msg == nil {
			continue
		}
		select {
		case slots <- struct{}{}:
			_ = msg.Ack() // a hint that comes twice does no harm
			run, session, _ := strings.Cut(strings.TrimPrefix(msg.Subject, workPrefix+queue+"."), ".")
			each(Work{Run: run, Session: session})
		default:
			_ = msg.Nak()
		}
	}
}

// next returns nil if nothing came in time.
func (c *Cluster) next(ctx context.Context, queue string) (msg *nats.Msg, err error) {
	nc := c.log.nc
	err = c.log.attempt(ctx, pullWait+time.Second, func(ctx context.Context) error {
		inbox, err := nc.SubscribeSync(nc.NewInbox())
		if err != nil {
			return err
		}
		defer func() { _ = inbox.Unsubscribe() }() // fails only when the connection has gone
		request := fmt.Appendf(nil, `{"batch":1,"expires":%d}`, pullWait)
		if err := nc.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+workStream+"."+queue, inbox.Subject, request); err != nil {
			return err
		}
		reply, err := inbox.NextMsgWithContext(ctx)
		if err == nil && reply.Header.Get("Status") == "" {
			msg = reply
		} else if err == nil && reply.Header.Get("Status") != "408" {
			err = errors.New(reply.Header.Get("Description"))
		}
		return err
	})
	return msg, err
}
