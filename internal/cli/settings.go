package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/bucket"
	"github.com/subband-dev/subband/internal/storage/intake"
)

// settings are what flags say of the engine and the server.
type settings struct {
	server.Config
	listen, blobURL  string
	importRoots      repeated
	requireGPU       bool
	certificate, key string
	memory           int64
	logFormat        string
	logLevel         slog.Level
}

// assumedMemory stands in for a machine's that cannot be read.
const assumedMemory = 8 << 30

func (s *settings) totalMemory() int64 {
	if s.memory == 0 {
		s.memory = machineMemory()
	}
	return s.memory
}

// shareMemory sets the budgets that follow from --memory, the garbage collector's among them.
func (s *settings) shareMemory() {
	s.Share(s.totalMemory())
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(s.memory / 4 * 3) // The rest is for drivers, which Go does not see.
	}
}

// twin is the environment variable that stands in for a flag of the server.
func twin(flagName string) string {
	return "SUBBAND_" + strings.ToUpper(strings.ReplaceAll(flagName, "-", "_"))
}

// readTwins sets the flags that were not given from the environment.
func (s *settings) readTwins(flags *pflag.FlagSet, getenv func(string) string) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		if value := getenv(twin(f.Name)); value != "" && !f.Changed && f.Annotations[cobra.FlagSetByCobraAnnotation] == nil {
			if bad := f.Value.Set(value); bad != nil {
				err = fmt.Errorf("invalid value %q for %s: %w", value, twin(f.Name), bad)
			}
		}
	})
	if !flags.Changed("database-url") {
		s.DatabaseURL = cmp.Or(s.DatabaseURL, getenv("DATABASE_URL"))
	}
	return err
}

// complete checks the server's settings against each other, and works out those that follow from them.
func (s *settings) complete(flags *pflag.FlagSet, getenv func(string) string) (err error) {
	if err := s.readTwins(flags, getenv); err != nil {
		return err
	}
	if n := s.GPU.DevicesPerAdapter; n < 1 || n > 16 {
		return fmt.Errorf("--devices-per-adapter must be from 1 to 16, not %d", n)
	}
	if s.Role != server.All && s.DatabaseURL == "" {
		return fmt.Errorf("--role %s needs other nodes, and so the --database-url and --blob-url that they share", s.Role)
	}
	s.Token = strings.TrimSpace(s.Token) // One read from a file often ends in a newline, which no header can carry.
	if s.TLS, err = tlsConfig(s.certificate, s.key); err != nil {
		return err
	}
	if s.Blobs, err = parsePlace(s.blobURL, getenv); err != nil {
		return fmt.Errorf("--blob-url: %w", err)
	}
	for _, text := range s.importRoots {
		location, err := intake.ParseLocation(text, getenv)
		if err != nil {
			return fmt.Errorf("--import-root: %w", err)
		}
		s.ImportRoots = append(s.ImportRoots, location)
	}
	s.shareMemory()
	if s.Data == "" && (s.DatabaseURL == "" || s.Blobs.Folder == "") {
		s.Data, err = defaultData(getenv)
	}
	return err
}

func parsePlace(url string, getenv func(string) string) (p server.Place, err error) {
	if bucket.IsURL(url) {
		p.Bucket, err = bucket.Parse(url, getenv)
	} else if url != "" {
		p.Folder, err = blob.Folder(url)
	}
	return p, err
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
