package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/subband-dev/subband/internal/server"
)

func newServe(env environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the HTTP service and its dashboard",
		Long:  "Serve answers requests and runs jobs over HTTP. Without --database-url it runs a private Postgres by itself.",
		Example: `  subband serve &
  curl --fail-with-body --data-binary @scan.jph localhost:8080/v1/stats`,
	}
	return withSettings(cmd, env, serve)
}

// withSettings gives a command the server's flags, and runs it with what they say.
func withSettings(cmd *cobra.Command, env environment, run func(context.Context, settings, environment) error) *cobra.Command {
	var s settings
	cmd.Flags().AddGoFlagSet(s.flags())
	cmd.Flags().VisitAll(func(f *pflag.Flag) { f.Usage += " [$" + twin(f.Name) + "]" })
	cmd.Args = noArguments
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := s.complete(cmd.Flags(), env.getenv); err != nil {
			return err
		}
		s.Version, s.Logger = version(), s.logger(env.stderr)
		return failed(run(cmd.Context(), s, env))
	}
	return cmd
}

// noArguments does not repeat the argument, which may be a secret that lost its flag.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command: did you mean `subband %s`?", near[0])
	}
	return errors.New("unexpected argument: the server takes only flags, and a file needs a command, as in `subband stats FILE` (--help lists them)")
}

func serve(ctx context.Context, s settings, _ environment) error {
	if s.requireGPU {
		if err := findGPU(); err != nil {
			return err
		}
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

func (s *settings) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.logLevel}
	if s.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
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
