package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/subband-dev/subband/internal/format/stack"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/store"
)

const listPage = 100

// imageBody is an image's row and its header facts as one object.
type imageBody store.Image

// imageRow is the members of an image that do not come from its headers.
type imageRow struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Names     []string  `json:"names"`
	MoreNames bool      `json:"more_names,omitempty"`
	Link      string    `json:"link,omitempty"`
	Bytes     int64     `json:"bytes"`
	Created   time.Time `json:"created_at"`
}

func (i imageBody) MarshalJSON() ([]byte, error) {
	members := imageRow{ID: i.ID, Name: i.Name, Names: i.Names, MoreNames: i.MoreNames, Bytes: i.Bytes, Created: i.Created.UTC()}
	if i.Link != nil {
		members.Link = i.Link.Place
	}
	row, err := json.Marshal(members)
	if err != nil {
		return nil, err
	}
	return append(append(row[:len(row)-1], ','), i.Info[1:]...), nil
}

func (s *server) postImages(w http.ResponseWriter, r *http.Request, o options.Set) error {
	body, err := s.openBody(r)
	if err != nil {
		return err
	}
	d := s.newDelivery(o)
	defer d.discard()
	path, isImport, err := readImport(body, &d.options)
	switch {
	case err != nil:
	case isImport:
		err = d.importPath(r.Context(), path)
	case o.Link:
		err = invalid(`link=true is for a file below an --import-root: send {"path": ..., "link": true}, or leave link out`)
	default:
		err = d.receiver(r.Context()).receive(r, body)
	}
	if err != nil {
		return err
	}
	if d.options.Stack {
		return d.withStack(r.Context(), func(only stack.Stack) error { return d.storeSeveral(r.Context(), w, &only) })
	}
	if d.several() {
		return d.storeSeveral(r.Context(), w, nil)
	}
	only := d.files[0]
	if only.refusal != nil {
		return only.refusal
	}
	stored, err := s.Catalog.Put(r.Context(), []catalog.Upload{only.upload()}, d.options)
	if err == nil {
		err = stored[0].Refusal
	}
	if err != nil {
		return err
	}
	w.Header().Set("Location", s.Prefix+"/v1/images/"+stored[0].ID)
	return writeJSON(w, storedStatus(stored[0].New), imageBody(stored[0].Image))
}

func storedStatus(anyNew bool) int {
	if anyNew {
		return http.StatusCreated
	}
	return http.StatusOK
}

func (s *server) listImages(w http.ResponseWriter, r *http.Request, o options.Set) error {
	return sendPage(s, w, r, "images", func(i store.Image) imageBody { return imageBody(i) }, func() ([]store.Image, string, error) {
		return s.Catalog.SearchImages(r.Context(), store.Search{Text: o.Search}, o.Cursor, cmp.Or(o.Limit, listPage))
	})
}

func (s *server) getImage(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	image, err := s.Catalog.Image(r.Context(), pathID(r))
	if err == nil && image.MoreNames {
		image.MoreNames = false
		image.Names, err = s.Store.AllNames(r.Context(), image.ID)
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, imageBody(image))
}

func (s *server) deleteImage(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	if err := s.Catalog.Delete(r.Context(), pathID(r)); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
