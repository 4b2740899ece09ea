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
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/subband-dev/subband/internal/server"
)

// assumedMemory stands in for a machine's that cannot be read.
const assumedMemory = 8 << 30

// release is set by scripts/release. Other builds go by what Go recorded.
var release string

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

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && release == "" {
		return build.Main.Version
	}
	return release
}

func run(s settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	s.Version, s.Logger = version(), s.logger()
	switch {
	case s.version:
		_, err := fmt.Printf("subband %s (%s, %s/%s)\n", s.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return err
	case s.doctor:
		return doctor(ctx, s, os.Stdout)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(s.memory / 4 * 3) // The rest is for drivers, which Go does not see.
	}
	listener, err := listen(s.listen, s.Token)
	if err != nil {
		return err
	}
	err = server.Run(ctx, listener, s.Config)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // stopped during start-up
	}
	return err
}

func (s *settings) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: s.logLevel}
	if s.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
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
