package eventlog

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Work names a session that may be waiting for a worker. It is only a hint:
// it can come twice or be lost, and a claim in the session decides who works.
type Work struct{ Run, Session string }

// Queue takes work in the order in which it was offered. It is not safe for
// concurrent use.
type Queue struct {
	log      *Log
	name     string
	consumer jetstream.Consumer
}

// Queue returns the named queue.
func (l *Log) Queue(name string) *Queue { return &Queue{log: l, name: name} }

// Put offers w to the workers that take from the queue.
func (q *Queue) Put(ctx context.Context, w Work) error {
	msg := &nats.Msg{Subject: workPrefix + q.name + "." + w.Run + "." + w.Session}
	return q.log.retry(ctx, func(ctx context.Context) error {
		_, err := q.log.js.PublishMsg(ctx, msg, jetstream.WithRetryAttempts(0))
		return err
	})
}

// Take waits for work.
func (q *Queue) Take(ctx context.Context) (Work, error) {
	prefix := workPrefix + q.name + "."
	for {
		if q.consumer == nil {
			err := q.log.retry(ctx, func(ctx context.Context) (err error) {
				q.consumer, err = q.log.js.CreateOrUpdateConsumer(ctx, workStream, jetstream.ConsumerConfig{
					Name: q.name, FilterSubject: prefix + ">", AckPolicy: jetstream.AckExplicitPolicy, InactiveThreshold: time.Minute,
				})
				return err
			})
			if err != nil {
				return Work{}, err
			}
		}
		var msg jetstream.Msg
		err := q.log.attempt(ctx, attemptTimeout, func(ctx context.Context) (err error) {
			if msg, err = q.consumer.Next(jetstream.FetchContext(ctx)); err != nil {
				return err
			}
			return msg.Ack()
		})
		if err == nil {
			run, session, _ := strings.Cut(strings.TrimPrefix(msg.Subject(), prefix), ".")
			return Work{Run: run, Session: session}, nil
		}
		q.consumer = nil // nothing came, or the consumer went with its server
		if err := pause(ctx, retryPause); err != nil {
			return Work{}, err
		}
	}
}

// Close spares the server the minute for which it would keep the queue.
func (q *Queue) Close() {
	_ = q.log.nc.Publish("$JS.API.CONSUMER.DELETE."+workStream+"."+q.name, nil) // else it expires
}
