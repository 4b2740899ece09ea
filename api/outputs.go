package api

import (
	"archive/tar"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/store"
)

// getOutputs streams the output of each item that succeeded. It waits for no item, so it refuses a job that has some to come.
func (s *server) getOutputs(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	job, err := s.Store.Job(r.Context(), pathID(r))
	switch {
	case err != nil:
		return err
	case !ask.KindNamed(job.Kind).HasOutput:
		return fault.New(fault.NotFound, `a job of kind %q has no outputs: use kind "decode" or "transcode"`, job.Kind)
	case job.Finished == nil:
		return fault.New(fault.NotFound, "the job is %s, so its outputs are not all there: GET /v1/jobs/%s?wait=30s waits for it", job.State, job.ID)
	}
	w.Header().Set("Content-Type", "application/x-tar")
	w.Header().Set("Content-Disposition", `attachment; filename="`+job.ID+`.tar"`)
	w.Header().Set("Subband-Left-Out", strconv.Itoa(job.Total-job.Done))
	archive, names := tar.NewWriter(w), entryNames{}
	err = s.eachOutput(r.Context(), job, func(item store.Item) error {
		var result report.Result
		if err := json.Unmarshal(item.Result, &result); err != nil {
			return err
		}
		header := &tar.Header{Name: names.give(item, formatOf(&result).Extension()), Mode: 0o644, ModTime: *job.Finished}
		return s.withOutput(r.Context(), job, item, func(output io.ReaderAt, size int64) error {
			header.Size = size
			if err := archive.WriteHeader(header); err != nil {
				return err
			}
			_, err := io.Copy(archive, io.NewSectionReader(output, 0, size))
			return err
		})
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// eachOutput visits the items that succeeded. Its pages are small, since it holds one for as long as the client takes over their outputs.
func (s *server) eachOutput(ctx context.Context, job store.Job, visit func(store.Item) error) error {
	for page := (store.ItemPage{Job: job.ID, State: "succeeded", Cursor: "0", Limit: itemPage, Bytes: waitingBytes}); page.Cursor != ""; {
		items, next, needed, err := s.Store.ReadItems(ctx, page)
		for i := 0; i < len(items) && err == nil; i++ {
			err = visit(items[i])
		}
		if err != nil {
			return err
		}
		if page.Bytes = max(waitingBytes, needed); needed == 0 {
			page.Cursor = next
		}
	}
	return nil
}

// formatOf gives the format of a result's output.
func formatOf(result *report.Result) export.Format {
	if result.Transcoding != nil {
		return export.Format(result.Transcoding.Format)
	}
	return export.Format(result.Pixels.Format)
}

// withOutput lends an item's output. That of a single request was not kept, and is made again.
func (s *server) withOutput(ctx context.Context, job store.Job, item store.Item, use func(output io.ReaderAt, size int64) error) error {
	if item.OutputKey != "" {
		output := s.Store.OpenOutput(ctx, item)
		defer output.Release()
		return use(output, item.OutputBytes)
	}
	return s.Catalog.AskImage(ctx, ask.KindNamed(job.Kind), item.Image, item.Options, func(_ *report.Result, write func(io.Writer) error) error {
		staged, err := s.Store.Blobs().StageScratch(write)
		if err != nil {
			return err
		}
		defer staged.Discard()
		return use(readStaged(staged), staged.Size)
	})
}

// entryNames holds the paths of an archive, in lower case since some file systems ignore it. The value is true for a file, and false for a folder.
type entryNames map[string]bool

// give keeps an item's name and its folders, within the folder that the archive is unpacked in. An item without
// a name, or with one that is taken, is told by its index.
func (n entryNames) give(item store.Item, extension string) string {
	const longestPart = 200 // with an index and an extension, within what file systems allow
	var parts []string
	for part := range strings.FieldsFuncSeq(item.Name, func(c rune) bool { return c == '/' || c == '\\' }) {
		if part != "." && part != ".." {
			parts = append(parts, strings.ToValidUTF8(part[:min(len(part), longestPart)], ""))
		}
	}
	index := strconv.Itoa(item.Index)
	if len(parts) == 0 {
		parts = []string{index}
	}
	name := ""
	for i, part := range parts {
		isFile, suffix := i == len(parts)-1, ""
		if isFile {
			part, suffix = label.WithoutExtension(part), extension
		}
		for n.clashes(path.Join(name, part+suffix), isFile) {
			part += "-" + index
		}
		name = path.Join(name, part+suffix)
		n[strings.ToLower(name)] = isFile
	}
	return name
}

func (n entryNames) clashes(name string, isFile bool) bool {
	wasFile, taken := n[strings.ToLower(name)]
	return taken && (isFile || wasFile)
}
