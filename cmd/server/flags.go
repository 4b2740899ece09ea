package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/server"
)

type settings struct {
	server.Config
	listen, blobURL, importRoot string
	certificate, key            string
	memory                      int64
	logFormat                   string
	logLevel                    slog.Level

	doctor, version bool
}

func (s *settings) flags() *flag.FlagSet {
	f := flag.NewFlagSet("subband", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	s.Config, s.logFormat = server.Defaults(), "text"
	f.StringVar(&s.listen, "listen", "127.0.0.1:8080", "the `address` to serve on")
	f.StringVar(&s.Data, "data", "", "the `folder` for the managed Postgres and the blobs (default: a per-user folder)")
	f.StringVar(&s.DatabaseURL, "database-url", "", "the `URL` of an existing Postgres (default: manage a private one)")
	f.StringVar(&s.blobURL, "blob-url", "", "where files are kept, as a file:// or s3:// `URL` (default: under --data)")
	f.StringVar(&s.importRoot, "import-root", "", "the `folder` or s3:// URL below which POST /v1/images may name files (default: none)")
	f.Var(oneOf(&s.Role, "all", "api", "worker"), "role", "this node's `part` in a cluster: all, api or worker")
	f.Var(oneOf(&s.Backend, "auto", "gpu", "cpu"), "backend", "the `backend` of requests that name none: auto, gpu or cpu")
	f.IntVar(&s.GPU.DevicesPerAdapter, "devices-per-adapter", 1, "the `number` of logical devices to open on each adapter, to try several GPUs on one")
	f.Var(oneOf(&s.logFormat, "text", "json"), "log-format", "the `format` of the log: text or json")
	f.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "the least `level` that is logged: debug, info, warn or error")
	f.Var((*period)(&s.Keep.Jobs), "keep-jobs", "delete a job this `time` after its end, such as 30d (default: never)")
	f.Var((*period)(&s.Keep.Outputs), "keep-outputs", "delete a decode job's outputs this `time` after its end (default: never)")
	f.Var((*period)(&s.Keep.Images), "keep-images", "delete an image, with its results, this `time` after its last upload (default: never)")
	s.accessFlags(f)
	s.limitFlags(f)
	s.memoryFlags(f)
	f.BoolVar(&s.version, "version", false, "")
	return f
}

func (s *settings) accessFlags(f *flag.FlagSet) {
	f.StringVar(&s.Token, "token", "", "the bearer `token` that clients must send; required to listen beyond loopback")
	f.Var((*origins)(&s.CORSOrigins), "cors-origin", "the `origins` whose pages may call the server, with commas or repeated; * opens IIIF alone to all")
	f.Var((*hosts)(&s.Hosts), "allow-host", "the `names`, beside localhost, by which a server without a token may be called")
	f.Var((*prefix)(&s.Prefix), "path-prefix", "the `path` under which a proxy shows the server, such as /subband")
	f.StringVar(&s.certificate, "tls-cert", "", "the PEM `file` of a certificate chain, to serve HTTPS")
	f.StringVar(&s.key, "tls-key", "", "the PEM `file` of its private key")
}

func (s *settings) limitFlags(f *flag.FlagSet) {
	file := &s.Engine.Limits
	*file = codestream.Limits{Samples: codestream.DefaultSamples, Components: codestream.DefaultComponents,
		Tiles: codestream.DefaultTiles, Packets: codestream.DefaultPackets}
	f.Var(amountOf(&s.MaxUploadBytes), "max-upload-bytes", "the most `bytes` in the body of an upload")
	f.Var(amountOf(&file.Samples), "max-samples", "the most `samples` in an image, over all its components and frames")
	f.Var(amountOf(&file.Components), "max-components", "the most `components` in an image")
	f.Var(amountOf(&file.Tiles), "max-tiles", "the most `tiles` in an image")
	f.Var(amountOf(&file.Packets), "max-packets", "the most `packets` in an image")
	f.Var(amountOf(&s.Engine.MaxPixelBytes), "max-output-bytes", "the most `bytes` of pixels from one decode (default: a third of --memory, up to 4Gi)")
	f.Var(amountOf(&s.MaxItems), "max-items", "the most `inputs` in one job")
	f.Var(amountOf(&s.MaxQueuedItems), "max-queued-items", "the backlog of `items` at which new jobs get a 429")
	f.Var((*period)(&s.MaxRequestTime), "max-request-time", "the most `time` for one request, its bodies included")
	f.Var((*period)(&s.ClientTimeout), "client-timeout", "the `time` after which a client that has stalled is dropped")
}

func (s *settings) memoryFlags(f *flag.FlagSet) {
	f.Var(amountOf(&s.memory), "memory", "the `bytes` of host memory to keep within (default: the machine's or the container's)")
	f.Var(amountOf(&s.GPU.DeviceMemory), "device-memory", "the `bytes` to use on each device, such as 8GiB (default: from the device)")
	f.Var(amountOf(&s.Engine.HostCacheBytes), "cache-memory", "the `bytes` for indexes and prepared executions (default: an eighth of --memory, up to 1Gi)")
	f.Var(amountOf(&s.RequestMemory), "request-memory", "the `bytes` for requests in progress; more get a 429 (default: an eighth of --memory, up to 1Gi)")
	f.Var(amountOf(&s.PixelMemory), "pixel-memory", "the `bytes` for decoded pixels, grids and zones; further ones wait (default: a quarter of --memory, up to 2Gi)")
}

// parseSettings reads the flags, and the environment twins of those that are not given.
func parseSettings(args []string, getenv func(string) string, help io.Writer) (s settings, err error) {
	f := s.flags()
	if err = f.Parse(args); err == nil && f.Arg(0) == "doctor" {
		s.doctor, err = true, f.Parse(f.Args()[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp), err == nil && f.Arg(0) == "help":
		return s, cmp.Or(printUsage(help, f), flag.ErrHelp)
	case err != nil:
		return s, fmt.Errorf("%w (--help lists the flags)", err)
	case f.NArg() > 0: // It may be a secret that lost its flag.
		return s, fmt.Errorf("unexpected argument, number %d: the server takes `doctor` and flags, which --help lists", len(args)-f.NArg()+1)
	case s.version:
		return s, nil
	}
	given := map[string]bool{"version": true}
	f.Visit(func(one *flag.Flag) { given[one.Name] = true })
	f.VisitAll(func(one *flag.Flag) {
		if value := getenv(twin(one.Name)); value != "" && !given[one.Name] {
			if bad := one.Value.Set(value); bad != nil {
				err = fmt.Errorf("invalid value %q for %s: %w", value, twin(one.Name), bad)
			}
		}
	})
	if !given["database-url"] {
		s.DatabaseURL = cmp.Or(s.DatabaseURL, getenv("DATABASE_URL"))
	}
	if err == nil {
		err = s.complete(getenv)
	}
	return s, err
}

func twin(flagName string) string {
	return "SUBBAND_" + strings.ToUpper(strings.ReplaceAll(flagName, "-", "_"))
}

const usage = `Subband decodes JPEG 2000 and HTJ2K over HTTP, and answers questions about the pixels.

  subband [flags] &
  curl --data-binary @scan.jph localhost:8080/v1/stats

  subband doctor [flags]   says what was found on this machine, and how to get what is missing
  subband --version

Flags, with their environment twins:
`

func printUsage(w io.Writer, f *flag.FlagSet) error {
	text := []byte(usage)
	f.VisitAll(func(one *flag.Flag) {
		value, meaning := flag.UnquoteUsage(one)
		if meaning == "" {
			return
		}
		if one.DefValue != "" {
			meaning += " (default: " + one.DefValue + ")"
		}
		text = fmt.Appendf(text, "  --%s %s, %s\n        %s\n", one.Name, value, twin(one.Name), meaning)
	})
	_, err := w.Write(text)
	return err
}
