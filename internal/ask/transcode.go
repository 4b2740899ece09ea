package ask

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
)

// runTranscodings claims memory for each task only while it runs. Outputs wait for delivery
// in the pool of pixels, or else on disk.
func (s *Service) runTranscodings(ctx context.Context, tasks []*Task) {
	tasks = unfailed(tasks)
	parallel.For(len(tasks), func(i int) { tasks[i].end(s.transcode(ctx, tasks[i])) })
}

func (s *Service) transcode(ctx context.Context, t *Task) error {
	if engine.Backend(t.Options.Backend) == engine.GPU {
		return fault.New(fault.GPUUnsupportedOp, "transcoding runs on the CPU; leave backend=gpu out")
	}
	queued := time.Now()
	release, err := s.claimBytes(ctx, engine.TranscodeBytes)
	if err != nil {
		return err
	}
	defer release()
	start := time.Now()
	pool, held := s.config.Memory.Pixels, int64(0)
	mayHold := func(bytes int64) bool {
		if pool.TryClaim(ctx, bytes, 0) {
			held = bytes
		}
		return held > 0
	}
	out, err := s.engine.Transcode(ctx,
		engine.TranscodeRequest{Source: t.Inputs[0].Source, Format: t.Options.Format, Folder: s.config.TempFolder, Job: t.Job, MayHold: mayHold})
	if err != nil {
		pool.Release(held)
		return err
	}
	t.closeOutput, t.Usage = func() { out.Close(); pool.Release(held) }, out.Usage
	t.Output = func(w io.Writer) error {
		_, err := out.WriteTo(w)
		return err
	}
	t.Result = &report.Result{
		Image: t.Image, Transcoding: new(out.Transcoding), Region: [4]int{0, 0, out.Coding.Width, out.Coding.Height}, Frames: 1,
		Backend:  report.Backend{Kind: string(engine.CPU), Device: out.Device, Cache: cache.Bypass.String()},
		Warnings: append([]fault.Warning{}, out.Warnings...),
		Timings:  report.Timings{Queue: report.Milliseconds(t.Waited + start.Sub(queued)), Execute: report.Milliseconds(time.Since(start))},
	}
	return nil
}

func (*Table) transcodingColumns() []string {
	return []string{"format", "source_bytes", "output_bytes", "source_layers", "source_sha256", "output_sha256"}
}

func (*Table) transcodingRows(result *report.Result) [][]string {
	t := result.Transcoding
	return [][]string{{t.Format, strconv.FormatInt(t.SourceBytes, 10), strconv.FormatInt(t.OutputBytes, 10),
		strconv.Itoa(t.SourceLayers), t.SourceSHA256, t.OutputSHA256}}
}
