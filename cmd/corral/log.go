package main

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
)

type logFlags struct {
	LogLevel  logLevel `default:"info" placeholder:"LEVEL" help:"The least that is logged: info, warn or error (${default})."`
	LogFormat string   `enum:"text,json" default:"text" help:"The form of the log: text, or json for one object a line."`
}

// A logLevel has slog's names and Redis's.
type logLevel slog.Level

func (l *logLevel) UnmarshalText(text []byte) error {
	level, known := map[string]slog.Level{
		"debug": slog.LevelDebug, "verbose": slog.LevelInfo, "notice": slog.LevelInfo, "info": slog.LevelInfo,
		"warning": slog.LevelWarn, "warn": slog.LevelWarn, "error": slog.LevelError, "nothing": slog.LevelError,
	}[strings.ToLower(string(text))]
	if !known {
		return fmt.Errorf("%q is not info, warn or error", text)
	}
	*l = logLevel(level)
	return nil
}

// startLog returns the node's log, which also takes what libraries say.
func (f *logFlags) startLog() *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.Level(f.LogLevel)}
	log := slog.New(slog.NewTextHandler(os.Stderr, options))
	if f.LogFormat == "json" {
		log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	slog.SetDefault(log)
	return log
}

// exit ends the process with an error, in the log's form.
func (f *logFlags) exit(err error) {
	if f.LogFormat == "json" {
		f.startLog().Error(err.Error())
	} else {
		fmt.Fprintln(os.Stderr, "corral:", err)
	}
	os.Exit(1)
}
