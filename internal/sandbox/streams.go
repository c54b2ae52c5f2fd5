package sandbox

import (
	"io"
	"os"
	"time"
)

// streams are where a supervised process reads and writes. Without OwnStreams
// in its plan, it has only output.
type streams struct {
	input          io.Reader
	output, errors io.Writer
}

// plumbing is the pipes between streams and a supervisor.
type plumbing struct {
	theirs  []*os.File // the output, and then the input and the errors
	feed    *os.File
	drains  []*os.File
	drained chan struct{}
}

func (p *plumbing) lay(s streams, own bool) error {
	p.drained = make(chan struct{}, 2)
	if err := p.drainTo(s.output); err != nil || !own {
		return err
	}
	fed, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	p.theirs, p.feed = append(p.theirs, fed), feed
	go func() {
		defer feed.Close()
		_, _ = io.Copy(feed, s.input)
	}()
	return p.drainTo(s.errors)
}

func (p *plumbing) drainTo(w io.Writer) error {
	printed, printer, err := os.Pipe()
	if err != nil {
		return err
	}
	p.theirs, p.drains = append(p.theirs, printer), append(p.drains, printed)
	go func() {
		_, _ = io.Copy(w, printed)
		_ = printed.Close()
		p.drained <- struct{}{}
	}()
	return nil
}

// finish returns once all that was printed has been passed on.
func (p *plumbing) finish() {
	for _, end := range append(p.theirs, p.feed) {
		_ = end.Close()
	}
	for _, printed := range p.drains {
		_ = printed.SetReadDeadline(time.Now().Add(killPatience)) // a survivor may hold the pipe
	}
	for range p.drains {
		<-p.drained
	}
}
