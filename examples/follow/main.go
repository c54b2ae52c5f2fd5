// Command follow prints the events of a Remit cluster as they are stored. It
// imports nothing of Remit: the stream is ordinary JetStream, and its messages are JSON lines.
//
//	go run ./examples/follow nats://127.0.0.1:4222 [RUN]
//
// RUN is a whole id. Without it, every run is followed.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: follow NATS_URL [RUN]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := follow(ctx, os.Args[1], append(os.Args[2:], "*")[0], os.Stdout)
	interrupted := ctx.Err() != nil
	if stop(); !interrupted {
		log.Fatal(err)
	}
}

func follow(ctx context.Context, url, run string, out io.Writer) error {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	// An ordered consumer starts at the first message, and after an outage goes on where it was.
	consumer, err := js.OrderedConsumer(ctx, "REMIT_EVENTS", jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{"remit.events." + run + ".*"}, // the last token is the session
	})
	if err != nil {
		return err
	}
	commits, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer commits.Stop()
	for {
		commit, err := commits.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		for line := range bytes.Lines(commit.Data()) {
			var e struct {
				Run, Session, Type string
				Seq                int
			}
			if err := json.Unmarshal(line, &e); err != nil {
				return err
			}
			if _, err := fmt.Fprintf(out, "%.8s %.8s %d %s\n", e.Run, e.Session, e.Seq, e.Type); err != nil {
				return err
			}
		}
	}
}
