package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/subband-dev/subband/internal/blob"
	"github.com/subband-dev/subband/internal/codestream"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/service"
)

type settings struct {
	service.Config
	listen, blobURL string
}

func (s *settings) flags() *flag.FlagSet {
	f := flag.NewFlagSet("server", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	s.MaxUploadBytes, s.Engine.Limits.Samples = service.DefaultMaxUploadBytes, codestream.DefaultSamples
	s.Engine.HostCacheBytes, s.Engine.MaxPixelBytes = engine.DefaultHostCacheBytes, engine.DefaultMaxPixelBytes
	f.StringVar(&s.listen, "listen", "127.0.0.1:8080", "the `address` to serve on")
	f.StringVar(&s.Data, "data", "", "the `folder` for the managed Postgres and the blobs (default: a per-user folder)")
	f.StringVar(&s.DatabaseURL, "database-url", "", "the `URL` of an existing Postgres (default: manage a private one)")
	f.StringVar(&s.blobURL, "blob-url", "", "where files are kept, as a file:// `URL` (default: under --data)")
	f.StringVar((*string)(&s.Backend), "backend", string(engine.Auto), "the `backend` of requests that name none: auto, gpu or cpu")
	f.StringVar(&s.Token, "token", "", "the bearer `token` that clients must send; required to listen beyond loopback")
	f.StringVar(&s.ImportRoot, "import-root", "", "the `folder` below which POST /v1/images may name files (default: none)")
	f.IntVar(&s.Engine.DevicesPerAdapter, "devices-per-adapter", 1, "the `number` of logical devices to open on each adapter, to try several GPUs on one")
	f.Var((*origins)(&s.CORSOrigins), "cors-origin", "the `origins` whose pages may call the server, with commas or repeated; * opens IIIF alone to all")
	f.Var((*size)(&s.Engine.DeviceMemory), "device-memory", "the `bytes` to use on each device, such as 8GiB (default: from the device)")
	f.Var((*size)(&s.Engine.HostCacheBytes), "cache-memory", "the `bytes` of host memory for indexes and prepared executions")
	f.Var((*size)(&s.MaxUploadBytes), "max-upload-bytes", "the most `bytes` in the body of an upload")
	f.Var((*size)(&s.Engine.Limits.Samples), "max-samples", "the most `samples` in an image, over all its components")
	f.Var((*size)(&s.Engine.MaxPixelBytes), "max-output-bytes", "the most `bytes` of pixels that one decode may give")
	return f
}

// parseSettings reads the flags, and the environment twins of those that are not given.
func parseSettings(args []string, getenv func(string) string, help io.Writer) (s settings, err error) {
	f := s.flags()
	if err := f.Parse(args); errors.Is(err, flag.ErrHelp) {
		return s, cmp.Or(printUsage(help, f), err)
	} else if err != nil {
		return s, fmt.Errorf("%w (--help lists the flags)", err)
	}
	if f.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q: the server takes only flags, which --help lists", f.Arg(0))
	}
	given := map[string]bool{}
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

func (s *settings) complete(getenv func(string) string) (err error) {
	if !slices.Contains([]engine.Backend{engine.Auto, engine.GPU, engine.CPU}, s.Backend) {
		return fmt.Errorf("--backend must be auto, gpu or cpu, not %q", s.Backend)
	}
	if n := s.Engine.DevicesPerAdapter; n < 1 || n > 16 {
		return fmt.Errorf("--devices-per-adapter must be from 1 to 16, not %d", n)
	}
	s.Token = strings.TrimSpace(s.Token) // One read from a file often ends in a newline, which no header can carry.
	if s.blobURL != "" {
		if s.BlobFolder, err = blob.Folder(s.blobURL); err != nil {
			return err
		}
	}
	if s.Data == "" && (s.DatabaseURL == "" || s.BlobFolder == "") {
		s.Data, err = defaultData(getenv)
	}
	return err
}

func defaultData(getenv func(string) string) (string, error) {
	switch home := getenv("HOME"); {
	case filepath.IsAbs(getenv("XDG_DATA_HOME")):
		return filepath.Join(getenv("XDG_DATA_HOME"), "subband"), nil
	case home == "":
		return "", errors.New("HOME is not set, so there is no default data folder: name one with --data")
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "subband"), nil
	default:
		return filepath.Join(home, ".local", "share", "subband"), nil
	}
}

func printUsage(w io.Writer, f *flag.FlagSet) error {
	text := []byte("Subband decodes JPEG 2000 and HTJ2K over HTTP, and answers questions about the pixels.\n\n" +
		"  server [flags] &\n  curl --data-binary @scan.jph localhost:8080/v1/stats\n\nFlags, with their environment twins:\n")
	f.VisitAll(func(one *flag.Flag) {
		value, usage := flag.UnquoteUsage(one)
		if one.DefValue != "" {
			usage += " (default: " + one.DefValue + ")"
		}
		text = fmt.Appendf(text, "  --%s %s, %s\n        %s\n", one.Name, value, twin(one.Name), usage)
	})
	_, err := w.Write(text)
	return err
}

// size is a positive amount, with or without a unit. Unset, it is 0.
type size int64

func (s *size) String() string {
	if *s == 0 {
		return ""
	}
	// A size may count samples, so the unit goes without its B.
	return strings.NewReplacer(".0 ", "", " ", "", "B", "").Replace(humanize.IBytes(uint64(*s)))
}

func (s *size) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	// The parser drops commas, and would read 1,5GiB as 15.
	if err != nil || n == 0 || n > math.MaxInt64/2 || strings.Contains(text, ",") {
		return errors.New("must be a positive amount, such as 1048576, 500MB or 8GiB")
	}
	*s = size(n)
	return nil
}
