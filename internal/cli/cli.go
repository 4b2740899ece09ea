// Package cli is the subband program: its commands, flags, tables and progress bar.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit statuses besides 0.
const (
	statusFailed      = 1 // an input failed or is invalid, or the server did
	statusWrongCall   = 2
	statusInterrupted = 130
)

// release is set by scripts/release. Other builds go by what Go recorded.
var release string

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && release == "" {
		return build.Main.Version
	}
	return release
}

// Main runs the program with the arguments after its name, and returns its exit status.
func Main(args []string) int {
	interrupts := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // A closed terminal must leave no partial file either, but nohup goes on.
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	return run(ctx, args, environment{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv})
}

// environment is what the program has besides its arguments and the file system.
type environment struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
}

// failure is an error in the work. Any other error is in the call.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// errReported ends a run whose failures are in its output already.
var errReported = errors.New("an input failed")

func run(ctx context.Context, args []string, env environment) int {
	root := newRoot(env)
	root.SetArgs(append([]string{}, args...)) // With nil, cobra would read os.Args.
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return statusInterrupted
	case errors.Is(err, errReported):
		return statusFailed
	}
	_, _ = fmt.Fprintln(env.stderr, "subband:", explain(err))
	if _, ok := errors.AsType[failure](err); ok {
		return statusFailed
	}
	return statusWrongCall
}

func newRoot(env environment) *cobra.Command {
	root := newServe(env)
	root.Use, root.Short = "subband", ""
	root.Long = "Subband decodes JPEG 2000 and HTJ2K, on the GPU where there is one, and gives exact statistics or pixels.\n" +
		"Without a command it serves HTTP, with the flags below."
	root.Example = `  subband stats scenes/ --nodata 0 --percentiles 2,50,98 --format csv
  subband decode B04.jp2 --region 0,0,512,512 -o part.tif
  subband serve`
	root.Version = fmt.Sprintf("%s (%s, %s/%s)", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.SetVersionTemplate("subband {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage, root.SuggestionsMinimumDistance = true, true, 2
	root.SetIn(env.stdin)
	root.SetOut(env.stdout)
	root.SetErr(env.stderr)
	root.SetFlagErrorFunc(explainFlag)
	root.AddCommand(newStats(env), newDecode(env), newInfo(env), newValidate(env), newTranscode(env), newServe(env), newDoctor(env))
	return root
}
