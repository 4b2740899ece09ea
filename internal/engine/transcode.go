package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/format/jph"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/storage/source"
)

// spoolBytes is the most that a transcoding keeps in memory of its coded blocks, and again of its output.
const spoolBytes = 32 << 20

// TranscodeBytes bounds the samples and coded bytes that one transcoding holds.
const TranscodeBytes = stripBytes + 2*spoolBytes

// TranscodeRequest asks for a JP2 file or a bare codestream as HTJ2K.
type TranscodeRequest struct {
	Source *source.Source
	Format string // "jph" or "j2c"; if empty, the output has boxes if the source has
	Folder string // for temporary files; if empty, the system's
	Job    *Job   // as in a Request
	// MayHold, if set, is asked before an output is kept in memory, and not in a temporary file.
	MayHold func(bytes int64) bool
}

// Transcoding is the proof that an output has the samples of its source. The hashes are those of a Validation.
type Transcoding struct {
	Format       string `json:"format"` // "jph" or "j2c"
	SourceSHA256 string `json:"source_sha256"`
	OutputSHA256 string `json:"output_sha256"`
	SourceBytes  int64  `json:"source_bytes"`
	OutputBytes  int64  `json:"output_bytes"`
	SourceLayers int    `json:"source_layers"` // the output has one
	SourceFile   string `json:"-"`             // the SHA-256 of its bytes, which the output has in a comment
}

// Transcoded is a proven output, which its receiver must close.
type Transcoded struct {
	Transcoding
	Coding   container.Info // the output's
	Device   string
	Warnings []fault.Warning // the source's, and what the output lacks
	Usage    Usage           // its samples are the source's, which the proof decodes again

	data []byte
	file *os.File // in place of data; it has no name
}

// WriteTo writes the output. One call runs at a time.
func (t *Transcoded) WriteTo(w io.Writer) (int64, error) {
	if t.file == nil {
		return bytes.NewReader(t.data).WriteTo(w)
	}
	if _, err := t.file.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	return io.Copy(w, t.file)
}

// Close releases the output.
func (t *Transcoded) Close() {
	if t.data = nil; t.file != nil {
		_ = t.file.Close() // Its content is of no further use.
	}
}

// Transcode recodes every code-block of a file as HT, and decodes the output again to compare its samples.
//
// The source is decoded once, for both its hash and its blocks. That takes the CPU, and so the proof does too:
// with the 9/7 wavelet, hashes depend on the backend.
func (e *Engine) Transcode(ctx context.Context, request TranscodeRequest) (*Transcoded, error) {
	if request.Source.Parts() > 0 {
		return nil, errStack
	}
	e.config.Observer.CountBatch(1)
	t, start := &transcoder{engine: e, request: request}, time.Now()
	err := parallel.Guard(func() error {
		if err := t.transcode(ctx); err != nil {
			return err
		}
		return t.prove(ctx)
	})
	t.Usage.CodedBytes, t.Usage.Latency = request.Source.Size(), time.Since(start)
	e.count(e.observe(request.Job, t.Usage, err))
	if err != nil {
		t.Close()
		if errors.Is(err, plan.ErrPartTooLarge) {
			err = errTooWideToTranscode
		}
		return nil, err
	}
	return new(t.Transcoded), nil
}

var errTooWideToTranscode = fault.New(fault.TooLarge, "the image is too wide to transcode: a row of its code-blocks, in all components, "+
	"needs more than the limit of 8 GiB of working memory; keep the file as it is, or decode it region by region with format=jph")

type transcoder struct {
	Transcoded
	engine  *Engine
	request TranscodeRequest
}

// hasher opens a whole file, to decode it on the CPU.
func (t *transcoder) hasher(src *source.Source) (v *validator, err error) {
	v = t.engine.newValidator(Request{Input: Input{Source: src}, Backend: CPU})
	if v.file, err = container.Open(src, t.engine.config.Limits); err != nil {
		return nil, err
	}
	v.Coding = new(v.file.Info())
	return v, nil
}

func (t *transcoder) transcode(ctx context.Context) error {
	src := t.request.Source
	v, err := t.hasher(src)
	if err != nil {
		return err
	}
	if err := t.accept(v.Coding); err != nil {
		return err
	}
	stream := v.file.Levels[0].Model.Stream
	spool := &codestream.Spool{MemoryBytes: spoolBytes, Folder: t.request.Folder}
	defer func() { _ = spool.Close() }() // Its content is of no further use.
	if v.transcoded, err = codestream.Rewrite(stream, src, spool); err != nil {
		return err
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return parallel.Guard(func() error { return v.hashWhole(ctx) }) })
	both.Go(func() (err error) {
		t.SourceFile, err = FileSHA256(ctx, src)
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	v.transcoded.Comment = provenance + t.SourceFile
	t.SourceSHA256, t.SourceBytes, t.Device = v.SHA256, src.Size(), v.Device
	t.SourceLayers, t.Usage = v.transcoded.MergedLayers(), v.Usage
	t.Warnings = fault.AddWarnings(slices.Clone(v.Coding.Warnings), v.Warnings...)
	t.tellLosses(v.Coding)
	return t.write(v.transcoded)
}

// TranscodedFormat is the format that a file gets by default, or "" if its container is not one that is transcoded.
func TranscodedFormat(info *container.Info) string {
	return map[string]string{"j2k": "j2c", "jp2": "jph", "jph": "jph"}[info.Container]
}

// accept refuses what cannot be carried over, and settles the output's format.
func (t *transcoder) accept(info *container.Info) error {
	format := TranscodedFormat(info)
	if format == "" {
		return fault.New(fault.UnsupportedFormat, "only JP2 files and bare codestreams are transcoded, and this file's container is %s; "+
			"to get its pixels as HTJ2K, decode it with format=jph", info.Container)
	}
	if slices.ContainsFunc(info.Warnings, func(w fault.Warning) bool { return w.Code == "extra_codestreams" }) {
		return fault.New(fault.UnsupportedFeature, "the file has several codestreams, and only the first could be transcoded; "+
			"keep the file as it is, or get the first one's pixels by decoding with format=jph")
	}
	t.Format = cmp.Or(t.request.Format, format)
	return nil
}

func (t *transcoder) tellLosses(info *container.Info) {
	tell := func(code, format string, args ...any) {
		t.Warnings = append(t.Warnings, fault.Warning{Code: code, Detail: fmt.Sprintf(format, args...)})
	}
	if t.SourceLayers > 1 {
		tell("layers_merged", "the %d quality layers were merged into one, so the output has no lower qualities to read", t.SourceLayers)
	}
	if info.Progression == "POC" {
		tell("progression_unified", "the changes of progression order (POC) were dropped; each tile's packets follow its own order")
	}
	if t.Format == "j2c" && info.Container != "j2k" {
		tell("boxes_dropped", "a bare codestream has no colour space, palette, place or metadata; format=jph keeps them")
	}
}

func (t *transcoder) write(stream *codestream.Writer) error {
	length, err := stream.Finish()
	if err != nil {
		return err
	}
	if t.Format == "j2c" {
		return t.keep(length, func(w io.Writer) error {
			_, err := stream.WriteTo(w)
			return err
		})
	}
	wrapping, err := jph.Rewrap(t.request.Source, stream.Size())
	if err != nil {
		return err
	}
	return t.keep(wrapping.Length(length), func(w io.Writer) error { return wrapping.Write(w, stream, length) })
}

func (t *transcoder) keep(length int64, write func(io.Writer) error) (err error) {
	if t.OutputBytes = length; length <= spoolBytes && (t.request.MayHold == nil || t.request.MayHold(length)) {
		buffer := bytes.NewBuffer(make([]byte, 0, length))
		err = write(buffer)
		t.data = buffer.Bytes()
		return err
	}
	if t.file, err = memory.TempFile(t.request.Folder); err != nil {
		return err
	}
	if err := memory.CheckDisk(t.file, length); err != nil {
		return err
	}
	return write(t.file)
}

// prove reads the output as any other file is read, and trusts nothing that the writer knew.
func (t *transcoder) prove(ctx context.Context) error {
	src := source.FromBytes(t.data)
	if t.file != nil {
		src = source.FromReaderAt(t.file, t.OutputBytes)
	}
	v, err := t.hasher(src)
	if err == nil {
		err = v.hashWhole(ctx)
	}
	if err == nil && v.SHA256 != t.SourceSHA256 {
		err = fault.New(fault.Malformed, "its samples have the hash %s, and the source's have %s", v.SHA256, t.SourceSHA256)
	}
	if cause, ok := errors.AsType[*fault.Error](err); ok && container.IsDamage(err) {
		return fmt.Errorf("internal error: the output failed its proof and was discarded: %s", cause.Detail)
	}
	if err == nil {
		t.OutputSHA256, t.Coding = v.SHA256, *v.Coding
	}
	return err
}
