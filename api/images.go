package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/options"
	"github.com/subband-dev/subband/store"
)

const (
	listPage  = 100
	mostFiles = 100_000
	// heldBytes of one request's small files may wait in memory; the rest wait on disk.
	heldBytes = 32 << 20
	// storers keep the files of one request at once, so that they share flushes and commits.
	storers = 8
)

// imageBody is an image's row and its header facts as one object.
type imageBody store.Image

func (i imageBody) MarshalJSON() ([]byte, error) {
	row, err := json.Marshal(struct {
		ID      string    `json:"id"`
		Name    string    `json:"name"`
		Bytes   int64     `json:"bytes"`
		Created time.Time `json:"created_at"`
	}{i.ID, i.Name, i.Bytes, i.Created.UTC()})
	if err != nil {
		return nil, err
	}
	return append(append(row[:len(row)-1], ','), i.Info[1:]...), nil
}

// A storedFile is what came of one file of an upload.
type storedFile struct {
	received
	image   store.Image
	created bool
}

func (s *server) postImages(w http.ResponseWriter, r *http.Request, o options.Set) error {
	files, err := s.receiveAll(r, o.Name)
	defer func() {
		for _, f := range files {
			f.discard()
		}
	}()
	if err != nil {
		return err
	}
	if err := s.storeAll(r, files); err != nil {
		return err
	}
	status, entries := http.StatusOK, make([]any, len(files))
	for i, f := range files {
		if f.created {
			status = http.StatusCreated
		}
		if entries[i] = imageBody(f.image); f.refusal != nil {
			entries[i] = map[string]any{"name": f.name, "error": problemOf(f.refusal)}
		}
	}
	if len(files) > 1 {
		return writeJSON(w, status, map[string]any{"images": entries})
	}
	if files[0].refusal != nil {
		return files[0].refusal
	}
	w.Header().Set("Location", "/v1/images/"+files[0].image.ID)
	return writeJSON(w, status, entries[0])
}

// receiveAll stores nothing, so that a body that turns out bad leaves nothing behind.
func (s *server) receiveAll(r *http.Request, name string) (files []*storedFile, err error) {
	var held int64
	err = s.receive(r, name, func(f received) error {
		if files = append(files, &storedFile{received: f}); len(files) > mostFiles {
			return fault.New(fault.TooLarge, "the body holds more than %d files: send them in several requests", mostFiles)
		}
		if f.file != nil {
			if held += f.file.Size; held > heldBytes && len(files) > 1 {
				return f.file.Flush()
			}
		}
		return nil
	})
	return files, err
}

func (s *server) storeAll(r *http.Request, files []*storedFile) error {
	group, ctx := errgroup.WithContext(r.Context())
	group.SetLimit(storers)
	for _, f := range files {
		if f.file == nil {
			continue
		}
		group.Go(func() error {
			defer f.discard()
			err := s.catchingPanics(func() (err error) {
				f.image, f.created, err = s.Runner.PutImage(ctx, f.file, f.name)
				return err
			})
			if err != nil && problemOf(err).Status < http.StatusInternalServerError {
				f.refusal, err = err, nil
			}
			return err
		})
	}
	return group.Wait()
}

func (s *server) listImages(w http.ResponseWriter, r *http.Request, o options.Set) error {
	images, next, err := s.Store.Images(r.Context(), o.Cursor, cmp.Or(o.Limit, listPage))
	if err != nil {
		return err
	}
	return writePage(w, r, "images", images, next, func(i store.Image) imageBody { return imageBody(i) })
}

func (s *server) getImage(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	image, err := s.Store.Image(r.Context(), pathID(r))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, imageBody(image))
}

func (s *server) deleteImage(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	if err := s.Runner.DeleteImage(r.Context(), pathID(r)); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
