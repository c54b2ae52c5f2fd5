package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

func (b *bench) commits(ctx context.Context) error {
	all, err := b.repeat(ctx, b.rounds, trial{Kind: "commits"})
	if err != nil {
		return err
	}
	show("commits/s", all["commits"])
	show("appends/s with fdatasync", all["raw"])
	atLeast("ratio", all["commits"].over(all["raw"]), 0.5)
	return nil
}

func (b *bench) repeat(ctx context.Context, rounds int, t trial) (samples, error) {
	all := samples{}
	for range rounds {
		found, err := b.afresh(ctx, t)
		if err != nil {
			return nil, err
		}
		all.add("", found)
	}
	return all, nil
}

// commitsTrial takes turns at committing one result to a session, and at appending its text to a file.
func commitsTrial(ctx context.Context, t trial) (_ figures, err error) {
	log, err := eventlog.Open(homeIn(t.Dir), eventlog.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	file, err := os.Create(filepath.Join(t.Dir, "raw"))
	if err != nil {
		return nil, err
	}
	defer file.Close()

	session, text := log.Session(uuid.NewString(), uuid.NewString()), peerResult()
	ways := map[string]func() error{
		"commits": func() error { return session.Append(ctx, event.ToolResult{CallID: "call", Text: text}) },
		"raw": func() error {
			_, err := file.WriteString(text)
			return errors.Join(err, syscall.Fdatasync(int(file.Fd())))
		},
	}
	const turns, each = 10, 200
	took := map[string]time.Duration{}
	for range turns {
		for name, write := range ways {
			began := time.Now()
			for range each {
				if err := write(); err != nil {
					return nil, err
				}
			}
			took[name] += time.Since(began)
		}
	}
	return figures{"commits": turns * each / took["commits"].Seconds(), "raw": turns * each / took["raw"].Seconds()}, nil
}
