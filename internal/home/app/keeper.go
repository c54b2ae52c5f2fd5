package app

import (
	"errors"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/remit/remit/eventlog"
)

// keeperName, with a home as the only argument, makes this program that home's keeper: the
// process that runs its server and its index for commands that share it, and ends with the last of them.
const keeperName = "remit-keeper"

func init() {
	if len(os.Args) != 2 || os.Args[0] != keeperName {
		return
	}
	// A service manager signals every process at once, and the commands need the log to stop cleanly.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	given := os.NewFile(3, "line")
	line, err := net.FileConn(given)
	if err = errors.Join(err, given.Close()); err == nil {
		if err = keep(os.Args[1], line); err != nil {
			eventlog.Refuse(line, err)
		}
	}
	syscall.Exit(0)
}

func keep(dir string, line net.Conn) error {
	a := &App{Dir: dir, Options: Options{Warn: func(error) {}, Log: eventlog.Options{Keeper: line}}}
	log, err := a.openLog()
	if err != nil {
		return err
	}
	<-log.Holder.Deserted()
	return log.Close()
}
