package api

import (
	"cmp"
	"io"
	"maps"
	"mime"
	"net/http"
	"path"
	"sync/atomic"

	"github.com/subband-dev/subband/internal/query/options"
)

// getFile gives back an image's original bytes, or ranges of them.
func (s *server) getFile(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	image, err := s.Store.Image(r.Context(), pathID(r))
	if err != nil {
		return err
	}
	opened, err := s.Catalog.Open(r.Context(), image.ID)
	if err != nil {
		return err
	}
	defer opened.Release()
	input, err := opened.Input(image.ID)
	if err != nil {
		return err
	}
	file, response := &watchedFile{ReaderAt: input.Source}, &heldResponse{to: w, header: http.Header{}}
	response.header.Set("Content-Type", "application/octet-stream")
	response.header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(cmp.Or(image.Name, image.ID))}))
	response.header.Set("Cache-Control", "private")
	response.header.Set("ETag", `"`+image.ID+`"`)
	http.ServeContent(response, r, "", image.Created, io.NewSectionReader(file, 0, image.Bytes))
	if err := file.err.Load(); err != nil {
		return *err
	}
	response.release()
	return nil
}

// A watchedFile keeps the error of a read, which http.ServeContent drops.
type watchedFile struct {
	io.ReaderAt
	err atomic.Pointer[error]
}

func (f *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(p, offset)
	if n < len(p) {
		f.err.Store(&err)
	}
	return n, err
}

// A heldResponse holds its header back until the body begins, so that a failure before then can still be the answer.
type heldResponse struct {
	to       http.ResponseWriter
	header   http.Header
	status   int
	released bool
}

func (h *heldResponse) Header() http.Header { return h.header }

func (h *heldResponse) WriteHeader(status int) { h.status = status }

func (h *heldResponse) Write(p []byte) (int, error) {
	h.release()
	return h.to.Write(p)
}

func (h *heldResponse) release() {
	if !h.released {
		h.released = true
		maps.Copy(h.to.Header(), h.header)
		h.to.WriteHeader(cmp.Or(h.status, http.StatusOK))
	}
}
