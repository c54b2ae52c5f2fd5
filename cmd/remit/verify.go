package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/service"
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
	judge := func(v *audit.Verification, own, hint string) error {
		if !v.OK {
			return c.Damaged(v, v.Damage, cmp.Or(hint, fault.From(v.Damage).Hint))
		}
		whose := "not pinned: compare it with the one that you were given, or pass --key"
		if cmd.Flags().Changed("key") {
			if err := v.Pin(key); err != nil {
				return err
			}
			whose = "the pinned key"
		} else if v.Signer == own {
			whose = "this home's key"
		}
		c.Verification(v, whose)
		return nil
	}
	cmd.RunE = c.onRecord(func(ctx context.Context, at service.Service, args []string) error {
		v, err := service.VerifyRun.Call(ctx, at, theRun(args))
		var own string
		if home, local := at.(*service.Local); local && err == nil && v.OK {
			own, err = home.Fingerprint()
		}
		if err != nil {
			return err
		}
		return judge(v, own, "")
	}, func(ctx context.Context, export *audit.Archive) error {
		v, err := audit.Verify(ctx, export)
		if err != nil {
			return err
		}
		return judge(v, "", "ask its sender for the file again")
	})
	cmd.Flags().StringVar(&key, "key", "", "the signer's `FINGERPRINT`; any other signer fails")
	return cmd
}
