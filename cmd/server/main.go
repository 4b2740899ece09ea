// Command server runs Subband: it decodes JPEG 2000 and HTJ2K files sent over HTTP, and answers
// questions about their pixels.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/subband-dev/subband/internal/service"
)

func main() {
	s, err := parseSettings(os.Args[1:], os.Getenv, os.Stdout)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	status := 2
	if err == nil {
		status, err = 1, run(s)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "subband:", err)
		os.Exit(status)
	}
}

func run(s settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	listener, err := listen(s.listen, s.Token)
	if err != nil {
		return err
	}
	s.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
	err = service.Run(ctx, listener, s.Config)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // stopped during start-up
	}
	return err
}

func listen(address, token string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen must be a host and a port, such as 127.0.0.1:8080: %w", err)
	}
	if token == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("--listen %s is open to other machines, so it needs --token (or SUBBAND_TOKEN); without one, listen on 127.0.0.1", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	return listener, nil
}
