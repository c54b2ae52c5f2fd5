package main

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
)

// The log of a server or a worker.

func logLevelFlag(cmd *cobra.Command, level *slog.Level) {
	cmd.Flags().Var((*logLevel)(level), "log-level", "log from `LEVEL` up: debug, info, warn or error")
}

type logLevel slog.Level

func (l *logLevel) String() string { return strings.ToLower(slog.Level(*l).String()) }

func (*logLevel) Type() string { return "string" }

func (l *logLevel) Set(typed string) error {
	if (*slog.Level)(l).UnmarshalText([]byte(typed)) != nil {
		return errors.New("give debug, info, warn or error")
	}
	return nil
}

// logger writes JSON lines, or text on a terminal. Warnings go there too from now on.
func (c *cli) logger(level slog.Level) *slog.Logger {
	var handler slog.Handler = slog.NewJSONHandler(c.Err.W, &slog.HandlerOptions{Level: level})
	if c.Err.Terminal {
		handler = slog.NewTextHandler(c.Err.W, &slog.HandlerOptions{Level: level})
	}
	log := slog.New(handler)
	c.Log.Store(log)
	return log
}
