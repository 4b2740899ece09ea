package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/gpu/optional"
	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/options"
)

const (
	// gpuOpening is about what finding an adapter, opening it and building the kernels add to a process.
	gpuOpening = time.Second
	// batchesAtOnce lets one batch be read and another written while a third computes.
	batchesAtOnce = 3
	// cacheBytes need only cover the further passes over the files in hand.
	cacheBytes = 256 << 20
)

// fileCommand is what the commands that take inputs share.
type fileCommand struct {
	*cobra.Command
	env      environment
	flags    *optionFlags
	settings settings

	tempFolder string // for outputs that are too large for memory
}

func newFileCommand(env environment, scope options.Scope, cmd *cobra.Command) *fileCommand {
	c := &fileCommand{Command: cmd, env: env, flags: addOptionFlags(cmd, scope)}
	engineFlags := flag.NewFlagSet("", flag.ContinueOnError)
	c.settings.engineFlags(engineFlags)
	cmd.Flags().AddGoFlagSet(engineFlags)
	cmd.Flags().SortFlags = false
	cmd.Long += "\n\nAn INPUT is a file, a folder, a zip or tar archive, an s3://, http:// or https:// URL, or - for standard input. A Sentinel-2 product is one input. A bad one fails alone, and makes the exit status 1."
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs an input: a file, a folder, an archive, a URL, or - for standard input", cmd.Name())
		}
		for _, word := range []string{"true", "false"} { // A switch would be turned on, and its value taken for a file.
			if _, err := os.Lstat(word); err != nil && slices.Contains(args, word) {
				return fmt.Errorf("there is no file %q; give a switch its value after =, as in --partial=%[1]s", word)
			}
		}
		return nil
	}
	return c
}

// session is one run of a command over its inputs.
type session struct {
	environment
	options     options.Set
	files       []*inputPath // all that the arguments name
	paths       []*inputPath // the same, with one in the place of each stack's
	readsStacks bool
	engine      *engine.Engine
	service     *ask.Service

	progress  *progress
	warned    map[string]bool // by code
	anyFailed bool
}

// start checks the call. The session must be closed.
func (c *fileCommand) start(args []string) (*session, error) {
	set, err := c.flags.parse()
	if err != nil {
		return nil, err
	}
	readsStacks := c.flags.scope&(options.Validate|options.Transcode) == 0
	if set.Stack && !readsStacks {
		return nil, fmt.Errorf("%s takes each file by itself; leave --stack out", c.Name())
	}
	config := &c.settings
	config.Memory.Caches = min(cacheBytes, config.totalMemory()/8)
	config.shareMemory()
	pools := memory.NewPools(config.Memory)
	config.Engine.Limits.ClaimIndex = pools.ClaimIndex
	config.GPU.HostCacheBytes, config.GPU.Logger = config.Engine.HostCacheBytes, slog.New(slog.NewTextHandler(c.env.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	config.GPU.CrashFile = optional.CrashFileIn("")
	config.Engine.GPU, config.Engine.GPUOpening = optional.New(config.GPU), gpuOpening
	s := &session{environment: c.env, options: set, paths: listPaths(c.Context(), args, c.env.getenv), engine: engine.New(config.Engine), warned: map[string]bool{}}
	s.service = ask.New(s.engine, ask.Config{Backend: engine.Auto, Memory: pools, Batches: batchesAtOnce, TempFolder: c.tempFolder})
	s.files, s.readsStacks = slices.Clone(s.paths), readsStacks
	s.findMembers(c.Context(), args)
	s.progress = newProgress(s.stderr, len(s.paths))
	return s, nil
}

func (s *session) close() {
	s.progress.clear()
	s.engine.Close()
	for _, p := range s.files {
		p.piped.close()
	}
}

// finish gives the error that a command ends with.
func (s *session) finish(err error) error {
	if err == nil && s.anyFailed {
		return errReported
	}
	return failed(err)
}

// item is an input on its way through the engine.
type item struct {
	input
	index int
	kind  *ask.Kind
	*ask.Task
	output string // the name of the file that it is written to, if any

	// The file's id, if it is wanted, is made while the file is decoded.
	hashing errgroup.Group
	digest  string
}

func (it *item) close() {
	_ = it.hashing.Wait() // conclude reports its error.
	it.file.close()
}

// each answers a task for every input, which adjust may change first, and delivers the items in order.
func (s *session) each(ctx context.Context, kind *ask.Kind, adjust func(*item), deliver func([]*item) error) error {
	var undelivered sync.Map // of items, by task
	defer func() {
		for _, left := range undelivered.Range {
			left.(*item).close()
		}
	}()
	tasks := func(yield func(*ask.Task) bool) {
		index := 0
		for in := range s.inputs(ctx) {
			it := &item{input: in, index: index, kind: kind, Task: s.newTask(in, index)}
			index++
			adjust(it)
			if undelivered.Store(it.Task, it); !yield(it.Task) {
				return
			}
		}
	}
	return s.service.Each(ctx, kind, tasks, func(batch []*ask.Task) error {
		items := make([]*item, len(batch))
		for i, t := range batch {
			it, _ := undelivered.LoadAndDelete(t)
			items[i] = it.(*item)
			defer items[i].close()
		}
		s.progress.clear()
		defer s.progress.show(items[len(items)-1].path + 1)
		return deliver(items)
	})
}

func (s *session) newTask(in input, index int) *ask.Task {
	t := &ask.Task{Options: s.options, Err: in.err}
	if in.err != nil {
		return t
	}
	t.Inputs = []engine.Input{{Source: in.Source}}
	if s.options.Asked() != nil { // It may take several passes, which share their plans under this id.
		t.Inputs[0].ID = strconv.Itoa(index)
	}
	return t
}

// tell writes a line about an input to standard error.
func (s *session) tell(name, message string) {
	_, _ = fmt.Fprintf(s.stderr, "subband: %s: %s\n", forTerminals(name), forTerminals(message))
}

// warn writes warnings' options as flags, and tells the first of each kind in full. Each sidecar has a way out of its own.
func (s *session) warn(name string, warnings []fault.Warning) {
	for i := range warnings {
		w := &warnings[i]
		if w.Detail = withFlags(w.Detail); !s.warned[w.Code] || w.Code == sidecarIgnored {
			s.warned[w.Code] = true
			s.tell(name, "warning "+w.Code+": "+w.Detail)
		}
	}
}

// conclude notes how an item went, and gives it as a job would.
func (s *session) conclude(it *item) ask.Item {
	it.Err = cmp.Or(it.Err, it.hashing.Wait())
	concluded := ask.Item{Index: it.index, Image: it.digest, Name: it.name}
	if it.Err != nil {
		s.anyFailed = true
		concluded.State = "failed"
		concluded.Error = &fault.Error{Code: cmp.Or(fault.CodeOf(it.Err), fault.Unavailable), Detail: explain(it.Err)}
		return concluded
	}
	it.Result.Image = it.digest
	concluded.State, concluded.Result = "succeeded", it.Result
	if it.kind == ask.Stats || it.kind == ask.Decode {
		it.Result.Warnings = append(slices.Clip(it.Result.Warnings), s.sidecarWarnings(it)...)
	}
	s.warn(it.name, it.Result.Warnings)
	if v := it.Result.Validation; v != nil && !v.Valid {
		s.anyFailed = true
	}
	return concluded
}
