package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/subband-dev/subband/gpu/optional"
	"github.com/subband-dev/subband/internal/codec/libdeflate"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/storage/bucket"
	"github.com/subband-dev/subband/internal/storage/postgres"
	"github.com/subband-dev/subband/store"
)

func newDoctor(env environment) *cobra.Command {
	return withSettings(&cobra.Command{
		Use:     "doctor",
		Short:   "Say what this machine has, and how to get what is missing",
		Long:    "Doctor lists the GPUs, the Postgres and the storage that a server with these flags would find. It changes nothing.",
		Example: "  subband doctor",
	}, env, doctor)
}

// A checkup gathers doctor's lines.
type checkup struct {
	text     []byte
	problems int
}

// note adds what was found, or else the problem.
func (c *checkup) note(topic, found string, problem error) {
	if problem != nil {
		c.problems++
		found = "PROBLEM: " + problem.Error()
	}
	c.text = fmt.Appendf(c.text, "%-9s %s\n", topic, strings.ReplaceAll(found, "\n", "\n          "))
}

// doctor says what a server with these settings would find. It changes nothing, so it may run beside one.
func doctor(ctx context.Context, s settings, env environment) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	c := &checkup{}
	c.note("Subband", s.Version, nil)
	c.note("CPU", fmt.Sprintf("%s/%s, %d threads, %s of memory", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), inBytes(s.memory)), nil)
	c.deflate()
	c.adapters(s)
	c.postgres(ctx, s)
	if s.Data != "" {
		c.place(ctx, "Data", server.Place{Folder: s.Data}, true)
	}
	c.place(ctx, "Blobs", s.Blobs, true)
	for _, root := range s.ImportRoots {
		if root.URL != nil {
			c.note("Imports", root.String()+", which has no listing to try", nil)
		}
		c.place(ctx, "Imports", server.Place{Folder: root.Folder, Bucket: root.Bucket}, false)
	}
	if _, err := env.stdout.Write(c.text); err != nil || c.problems == 0 {
		return err
	}
	return errors.New("the server needs what is marked PROBLEM")
}

func inBytes(n int64) string { return humanize.IBytes(uint64(n)) }

func (c *checkup) deflate() {
	if libdeflate.Installed() {
		c.note("Deflate", "libdeflate", nil)
	} else {
		c.note("Deflate", "in Go. On Linux, a build with cgo reads Deflate TIFFs twice as fast with libdeflate: sudo apt-get install libdeflate0", nil)
	}
}

func (c *checkup) adapters(s settings) {
	adapters, err := optional.Adapters(s.GPU)
	if err != nil && (s.Backend == engine.GPU || s.requireGPU) {
		c.note("GPU", "", err)
		return
	} else if err != nil {
		c.note("GPU", explain(err), nil)
		return
	}
	hardware := false
	for _, a := range adapters {
		found := fmt.Sprintf("%s, through %s", a.Name, a.API)
		if a.Driver != "" {
			found += ", driver " + a.Driver
		}
		if a.Memory > 0 {
			found += fmt.Sprintf(", %s (says %s)", inBytes(a.Memory), a.MemorySource)
		}
		found += ", budget " + inBytes(cmp.Or(s.GPU.DeviceMemory, a.Budget))
		if hardware = hardware || !a.Software; a.Software {
			found += "\nThis is a software adapter: only backend=gpu uses it, and only where there is no hardware."
		}
		c.note("Adapter", found, nil)
	}
	switch {
	case hardware:
	case s.requireGPU:
		c.note("GPU", "", missingGPU())
	case len(adapters) == 0 && s.Backend == engine.GPU:
		c.note("GPU", "", errors.New("--backend is gpu, and there is no adapter.\n"+driverAdvice()))
	default:
		c.note("GPU", "none found, so the CPU answers.\n"+driverAdvice(), nil)
	}
}

// findGPU fails unless there is a hardware adapter. A container that was given none would otherwise look healthy, on the CPU.
func findGPU() error {
	adapters, err := optional.Adapters(optional.Config{})
	if err != nil || slices.ContainsFunc(adapters, func(a backend.Adapter) bool { return !a.Software }) {
		return err
	}
	return missingGPU()
}

func missingGPU() error {
	return errors.New("--require-gpu is set, and there is no hardware GPU.\n" + driverAdvice())
}

func driverAdvice() string {
	has := func(patterns ...string) bool {
		for _, pattern := range patterns {
			if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
				return true
			}
		}
		return false
	}
	switch {
	case runtime.GOOS == "darwin":
		return "Metal comes with macOS, but a virtual machine may not offer it."
	case !has("/usr/lib*/libvulkan.so.1", "/usr/lib/*/libvulkan.so.1"):
		return "The Vulkan loader is missing: sudo apt-get install libvulkan1 mesa-vulkan-drivers (dnf: vulkan-loader)."
	case has("/dev/nvidiactl"):
		return "NVIDIA's kernel driver is loaded, but not its Vulkan driver: install the package of the same version (Ubuntu: libnvidia-gl-VERSION,\n" +
			"Debian: nvidia-vulkan-icd) and libegl1. In a container, use NVIDIA's runtime with NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility."
	case has("/dev/dri/renderD*"):
		return "A render device exists: for AMD and Intel, sudo apt-get install mesa-vulkan-drivers, and join the group that owns /dev/dri/renderD*."
	}
	return "The system shows no GPU device. If there is a card, install its driver; in a container, pass it in with --gpus all or --device /dev/dri."
}

func (c *checkup) postgres(ctx context.Context, s settings) {
	if s.DatabaseURL != "" {
		version, err := store.ServerVersion(ctx, s.DatabaseURL)
		if err != nil {
			err = fmt.Errorf("%w\nStart that Postgres, or correct --database-url, or leave it out to have one managed", err)
		}
		c.note("Postgres", "version "+version+", at --database-url", err)
		return
	}
	folder, major, err := postgres.Find(ctx, filepath.Join(s.Data, "postgres"))
	c.note("Postgres", fmt.Sprintf("version %d, managed, from %s", major, folder), err)
}

func (c *checkup) place(ctx context.Context, topic string, p server.Place, written bool) {
	switch {
	case p.Bucket != nil:
		b, err := p.Bucket.Open()
		if err == nil {
			err = b.Ping(ctx)
		}
		if errors.Is(err, bucket.ErrNoBucket) && written {
			c.note(topic, p.Bucket.URL()+", to be created", nil)
		} else {
			c.note(topic, p.Bucket.URL(), err)
		}
	case p.Folder != "" && written:
		free, err := roomIn(p.Folder)
		c.note(topic, fmt.Sprintf("%s, %s free", p.Folder, inBytes(free)), err)
	case p.Folder != "":
		_, err := os.ReadDir(p.Folder)
		c.note(topic, p.Folder, err)
	}
}

// roomIn looks at the nearest folder that exists, where the rest would be made.
func roomIn(folder string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(folder+"/.", &disk)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		return roomIn(parent)
	}
	if err = cmp.Or(err, unix.Access(folder, unix.W_OK)); err != nil {
		return 0, fmt.Errorf("cannot write in %s (%w): choose another folder", folder, err)
	}
	return int64(disk.Bavail) * int64(disk.Bsize), nil //nolint:unconvert // Bsize is narrower on macOS
}
