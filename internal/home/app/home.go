package app

import (
	"os"
	"path/filepath"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/withdrawal"
)

// Home is the folder that Open would open. It need not exist.
func (o Options) Home() (string, error) {
	switch getenv := o.getenv(); {
	case getenv("REMIT_HOME") != "":
		return filepath.Abs(getenv("REMIT_HOME"))
	case filepath.IsAbs(getenv("XDG_DATA_HOME")):
		return filepath.Join(getenv("XDG_DATA_HOME"), "remit"), nil
	case getenv("HOME") != "":
		return filepath.Abs(filepath.Join(getenv("HOME"), ".local", "share", "remit"))
	}
	return "", fault.New("home_unusable", "none of REMIT_HOME, XDG_DATA_HOME and HOME is set").WithHint("set REMIT_HOME to a folder that you can write")
}

func (o Options) getenv() func(string) string {
	if o.Getenv == nil {
		return os.Getenv
	}
	return o.Getenv
}

// HasWithdrawals reports whether a home's own log has any. It does not open the log.
func HasWithdrawals(opts Options) bool {
	home, err := opts.Home()
	return err == nil && eventlog.HasRows(home, withdrawal.Table) && !InCluster(opts)
}
