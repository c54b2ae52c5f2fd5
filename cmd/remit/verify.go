package main

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/internal/skill"
)

func (c *cli) verify() *cobra.Command {
	var key, authority string
	var shown []string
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
		if authority != "" {
			if err := v.PinAuthority(authority); err != nil {
				return err
			}
		}
		c.Verification(v, whose)
		return nil
	}
	cmd.RunE = c.onRecord(func(ctx context.Context, at service.Service, args []string) error {
		if len(shown) > 0 {
			return fault.New("usage", "--with is for an exported FILE")
		}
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
		for _, path := range shown {
			if err := show(ctx, export, path); err != nil {
				return err
			}
		}
		v, err := audit.Verify(ctx, export)
		if err != nil {
			return err
		}
		return judge(v, "", "ask its sender for the file again")
	})
	cmd.Flags().StringVar(&key, "key", "", "the signer's `FINGERPRINT`; any other signer fails")
	cmd.Flags().StringVar(&authority, "authority", "", "a PEM `FILE`; a run with no time stamp, or one by an authority that is not under it, fails")
	cmd.Flags().StringArrayVar(&shown, "with", nil, "check what was withheld against a `PATH`: a fuller export, a skill's folder, or a file; may be repeated")
	return cmd
}

// show gives an export what it withholds of a path.
func show(ctx context.Context, export *audit.Archive, path string) (err error) {
	var fits bool
	if info, absent := os.Stat(path); absent != nil {
		return fault.New("file_not_found", "%s does not exist", path)
	} else if info.IsDir() {
		files, unread := skill.ReadBundle(path, math.MaxInt64)
		fits, err = export.Show(files.Encode()), unread
	} else if content, unread := os.ReadFile(path); unread != nil || export.Show(content) {
		return unread
	} else if bytes.HasPrefix(content, []byte("PK")) {
		err = audit.WithArchive(path, func(other *audit.Archive) (err error) {
			fits, err = export.ShowFrom(ctx, other)
			return err
		})
	}
	if err == nil && !fits {
		return fault.New("part_mismatch", "%s has nothing that the export withholds", path).WithHint("it has been changed, or is of another run")
	}
	return err
}
