package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

func (c *cli) verify() *cobra.Command {
	var key string
	cmd := &cobra.Command{
		Use:   "verify RUN|FILE",
		Short: "Check a run's chains, objects, snapshots and signature",
		Long: "An exported FILE is checked offline, with no home. Anyone can sign a file of their own,\n" +
			"so pin the signer with the fingerprint that you were given.",
		Example: "  remit verify last\n  remit verify review.zip --key FINGERPRINT",
		Args:    arguments,
	}
	cmd.RunE = c.onRecord(func(ctx context.Context, record record) error {
		v, err := record.Verify(ctx)
		if err != nil {
			return err
		}
		read, local := record.(readable)
		if !v.OK {
			hint := fault.From(v.Damage).Hint
			if local && read.home == nil {
				hint = "ask its sender for the file again"
			}
			return c.damaged(v, v.Damage, hint)
		}
		pinned := cmd.Flags().Changed("key")
		if pinned {
			if err := v.Pin(key); err != nil {
				return err
			}
		}
		whose := "not pinned: compare it with the one that you were given, or pass --key"
		if read.home != nil {
			own, err := read.home.Fingerprint()
			if err != nil {
				return err
			}
			if v.Signer == own {
				whose = "this home's key"
			}
		}
		if pinned {
			whose = "the pinned key"
		}
		c.printVerification(v, whose)
		return nil
	})
	cmd.Flags().StringVar(&key, "key", "", "the signer's `FINGERPRINT`; any other signer fails")
	return cmd
}

// damaged reports a check that ran and failed. Its document has an error too,
// so that a script can treat every failure alike.
func (c *cli) damaged(report any, damage error, hint string) error {
	f := fault.From(damage).WithHint("%s", hint)
	if c.json {
		fields := slices.Clip(event.Marshal(report))
		failure := event.Marshal(event.Failure{Code: f.Code, Message: f.Text()})
		c.report(json.RawMessage(slices.Concat(fields[:len(fields)-1], []byte(`,"error":`), failure, []byte("}"))))
	} else if all, ok := errors.AsType[app.Damages](damage); ok {
		for _, one := range all {
			c.out.line("%s", c.out.paint(red, "%s", one))
		}
	}
	return f
}

func (c *cli) printVerification(v *audit.Verification, whose string) {
	if c.json {
		c.report(v)
		return
	}
	p := c.out
	state := p.paint(green, "verified and sealed")
	if v.Open {
		state = p.paint(yellow, "verified so far, but still open: more may follow")
	}
	p.line("run %s: %s", v.Run, state)
	p.line("  %s in %s, %s, %s", count(v.Events, "event"), count(v.Sessions, "session"), count(v.Snapshots, "snapshot"), count(v.Objects, "object"))
	if v.Signer != "" {
		p.line("  signed by %s (%s)", v.Signer, whose)
	}
	for _, sealer := range v.Sealers {
		if sealer != v.Signer {
			p.line("  sealed by another key, %s", sealer)
		}
	}
	if v.Scripted {
		p.line("  the model's replies were scripted")
	}
	if v.Imported {
		p.line("  imported: the signature covers Remit's reading of another program's record")
	}
}
