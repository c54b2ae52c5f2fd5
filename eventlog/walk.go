package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// To scan for a run, the server opens every block between its first commit and its last, and
// holds up writers meanwhile. For a small run that was resumed much later, that is most of the log.
const (
	maxWalkedCommits = 2000
	maxWalkedBytes   = 32 << 20
	// sparse is how many commits of the log there must be to each of the run's for a walk to pay.
	sparse = 20
)

// walkRun finds a small run's commits by their links, in log order. They are all that it has up to the last of them.
// It finds none if a scan would be as quick, or if a link is broken, since only a scan steps over damage.
func (l *Log) walkRun(ctx context.Context, run string) (commits []*message, err error) {
	var info struct{ State jetstream.StreamState }
	err = l.retry(ctx, func(ctx context.Context) error {
		return l.request(ctx, "$JS.API.STREAM.INFO."+eventStream, map[string]string{"subjects_filter": runFilter(eventPrefix, run)}, &info)
	})
	var count uint64
	for _, n := range info.State.Subjects {
		count += n
	}
	if err != nil || count > maxWalkedCommits || count*sparse > info.State.Msgs {
		return nil, err
	}
	size := 0
	for subject := range info.State.Subjects {
		m, err := l.get(ctx, eventStream, query{LastFor: subject})
		for {
			if m == nil || m.subject != subject || size > maxWalkedBytes {
				return nil, err
			}
			if size += len(m.data); m.seq <= info.State.LastSeq {
				commits = append(commits, m)
			}
			if first, _, _ := bytes.Cut(m.data, []byte(`,"time":`)); bytes.HasSuffix(first, []byte(`"seq":1`)) {
				break
			}
			after, _ := strconv.ParseUint(m.header.Get(afterHeader), 10, 64)
			if after == 0 || after >= m.seq {
				return nil, nil
			}
			m, err = l.get(ctx, eventStream, query{Seq: after})
		}
	}
	if uint64(len(commits)) < count { // some are not on the links, or have come since
		return nil, nil
	}
	slices.SortFunc(commits, func(a, b *message) int { return cmp.Compare(a.seq, b.seq) })
	return commits, nil
}
