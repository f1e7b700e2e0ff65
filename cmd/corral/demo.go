package main

import (
	"context"
	"log/slog"
	"net"
	"os"

	"github.com/corral-cache/corral/cmd/corral/demo"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server"
)

type demoCmd struct{}

func (demoCmd) Run(ctx context.Context) error {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	state := machine.New(machine.Options{Log: log})
	driver := machine.NewDirect(state, machine.DirectOptions{})
	defer driver.Close()

	budget := budgetDescriptors()
	limit := budget.clients + budget.http + budget.peers // the demo has only the one port
	srv := server.New(state, driver, server.Config{Version: version, Log: log, MaxClients: limit, MaxWaiters: limit})
	go srv.Serve(ln)
	defer srv.Shutdown(ctx)

	// Both ends of each connection are in this process.
	return demo.Run(ctx, ln.Addr().String(), limit/2, os.Stdout)
}
