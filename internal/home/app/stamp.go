package app

import (
	"context"
	"encoding/base64"
	"path/filepath"
	"time"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/stamp"
	"github.com/remit/remit/internal/secret"
)

const (
	stampPatience = 30 * time.Second
	// stampGrace is how long a command that has done its work stays for a stamp.
	stampGrace = time.Second
)

// Stamp has a run's last seal stamped, unless it is.
func (a *App) Stamp(ctx context.Context, run string) error {
	authority := a.Config.TimeStamps
	if authority.URL == "" {
		return fault.New("stamp_failed", "no authority for time stamps is set").WithHint(`put its address under "time_stamps.url" in config.yaml`)
	}
	o, err := a.Orchestrator("", secret.Set{})
	if err != nil {
		return err
	}
	return o.Stamp(context.WithoutCancel(ctx), run, func(hash string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, stampPatience)
		defer cancel()
		token, err := stamp.Get(ctx, authority.URL, hash)
		var checked stamp.Token
		if err == nil {
			checked, err = stamp.Check(token, hash)
		}
		if trust := authority.Trust; err == nil && trust != "" {
			if !filepath.IsAbs(trust) {
				trust = filepath.Join(a.Dir, trust)
			}
			err = checked.Under(trust)
		}
		if err != nil {
			return "", fault.New("stamp_failed", "run %.8s got no time stamp from the authority: %s", run, err.Error()).WithHint("add it later with: remit stamp %.8s", run)
		}
		return base64.StdEncoding.EncodeToString(token), nil
	})
}

// StampSoon is Stamp in the background, if an authority is set.
func (a *App) StampSoon(run string) {
	if a.Config.TimeStamps.URL == "" {
		return
	}
	a.stamping.Go(func() {
		if err := a.Stamp(a.open, run); err != nil && fault.Code(err) != "run_open" {
			a.Warn(err)
		}
	})
}
