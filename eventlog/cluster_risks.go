package eventlog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/internal/base/fault"
)

// Risks returns a warning for each setting of the cluster that could lose an acknowledged write.
func (c *Cluster) Risks(ctx context.Context) (risks []*fault.Error, err error) {
	for _, name := range []string{eventStream, objectStream, tableStream} {
		info, err := c.streamInfo(ctx, name)
		if err != nil {
			return nil, err
		}
		if risk := streamRisk(info.Config); risk != nil {
			risks = append(risks, risk)
		}
		if name == eventStream && info.Config.Replicas < 3 && c.log.nc.ConnectedClusterName() != "" {
			risks = append(risks, atRisk("the log has %d of the 3 replicas that it takes to outlive one NATS server", info.Config.Replicas).WithHint("pass --replicas 3"))
		}
	}
	if len(c.Monitors) == 0 {
		risks = append(risks, fault.New("durability_unknown", "NATS does not tell its clients whether it syncs each write, and by default it does so every two minutes").
			WithHint(`set "sync_interval: always" on each server, and pass their monitoring URLs with --nats-monitor to have that checked`))
	}
	for _, monitor := range c.Monitors {
		if risk := syncRisk(ctx, monitor); risk != nil {
			risks = append(risks, risk)
		}
	}
	return risks, nil
}

func atRisk(format string, args ...any) *fault.Error {
	return fault.New("durability_at_risk", format, args...)
}

func streamRisk(s jetstream.StreamConfig) *fault.Error {
	const hint = "change that with the nats command"
	switch discards := s.Discard == jetstream.DiscardOld && (s.MaxMsgs > 0 || s.MaxBytes > 0); {
	case s.Storage != jetstream.FileStorage:
		return atRisk("the stream %s is kept in memory", s.Name).WithHint("back up, and make it anew on disk")
	case s.PersistMode == jetstream.AsyncPersistMode:
		return atRisk("the stream %s acknowledges before it writes", s.Name).WithHint("back up, and make it anew without persist_mode")
	case s.MaxAge > 0 || discards || s.Retention != jetstream.LimitsPolicy || (s.Name == eventStream && s.MaxMsgsPerSubject > 0):
		return atRisk("the stream %s has a limit that deletes old messages", s.Name).WithHint(hint)
	}
	return nil
}

func syncRisk(ctx context.Context, monitor string) *fault.Error {
	var varz struct {
		Name      string `json:"server_name"`
		JetStream struct {
			Config *struct {
				SyncAlways   bool          `json:"sync_always"`
				SyncInterval time.Duration `json:"sync_interval"`
			}
		}
	}
	err := getJSON(ctx, strings.TrimSuffix(monitor, "/")+"/varz", &varz)
	switch config := varz.JetStream.Config; {
	case err != nil || config == nil:
		return fault.New("durability_unknown", "the settings of JetStream cannot be read at %s: %w", monitor, cmp.Or(err, errors.New("it has none"))).WithHint("check --nats-monitor")
	case !config.SyncAlways:
		return atRisk("the NATS server %s syncs every %s, so a loss of power can take acknowledged events with it", varz.Name, config.SyncInterval).WithHint(`set "sync_interval: always" in its jetstream block`)
	}
	return nil
}

func getJSON(ctx context.Context, address string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(into)
}
