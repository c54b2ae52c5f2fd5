package eventlog

import (
	"context"

	"github.com/remit/remit/internal/base/fault"
)

// inHome is the back end of a log that the home's holder serves.
type inHome struct {
	*Log
	groups map[string]*group // by stream
}

func (l inHome) get(ctx context.Context, stream string, q query) (*message, error) {
	return l.getDirect(ctx, stream, q)
}

func (l inHome) scan(ctx context.Context, stream, subject string, after uint64, each func(*message) error) error {
	return l.scanDirect(ctx, stream, subject, after, each)
}

func (l inHome) retry(ctx context.Context, try func(context.Context) error) error {
	return l.retryHolder(ctx, attemptTimeout, try)
}

func (l inHome) explain(f *fault.Error) error { return l.home.explain(f) }

func (l inHome) ask(ctx context.Context, name string, question []byte) ([]byte, error) {
	return l.Holder.Ask(ctx, name, question)
}

func (l inHome) table(name string) Table { return folderTable{l.Log, name} }

func (inHome) refresh(context.Context) error { return nil }

func (l inHome) claim(ctx context.Context, name string, _ bool) (*Claim, error) {
	release, err := l.Holder.Lock(ctx, name)
	return &Claim{end: func(bool) { release() }}, err
}

func (l inHome) leased(_ context.Context, name string) (live, driven bool, err error) {
	live, err = l.Holder.Locked(name)
	return live, false, err
}

func (inHome) erased(context.Context, string) (bool, error) { return false, nil }
