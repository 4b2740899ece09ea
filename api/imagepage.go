package api

import (
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/query/zone"
)

// A browser draws every zone of a page, and so a page takes fewer than a job.
const (
	mostPageZones     = 20_000
	mostPageZoneBytes = 8 << 20
)

// statistics keeps no job, since a page asks again at every change of its view.
func (s *server) statistics(ctx context.Context, image string, o options.Set) (result *report.Result, err error) {
	o.Store = new(false)
	err = s.Catalog.AskImage(ctx, ask.Stats, image, o, func(answer *report.Result, _ func(io.Writer) error) error {
		result = answer
		return nil
	})
	return result, err
}

// downloadPixels is getPixels under a file name. Browsers prefer the header's to a link's.
func (s *server) downloadPixels(w http.ResponseWriter, r *http.Request, o options.Set, name string) error {
	return s.Catalog.AskImage(r.Context(), ask.Decode, pathID(r), o, func(result *report.Result, output func(io.Writer) error) error {
		return writePixels(w, result, func(body io.Writer) error {
			w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
			return output(body)
		})
	})
}

// postPageZones keeps the zones in the body with an image, and answers with the id that the page's address calls them by.
func (s *server) postPageZones(w http.ResponseWriter, r *http.Request) error {
	if err := s.authorize(w, r); err != nil {
		return err
	}
	tooLarge := func() error {
		return fault.New(fault.TooLarge, "an image's page takes up to %d zones in %d MiB; run a job for more", mostPageZones, mostPageZoneBytes>>20)
	}
	if r.ContentLength > mostPageZoneBytes {
		return tooLarge()
	}
	// On disk, the text holds no memory while a slow client sends it.
	staged, err := s.Store.Blobs().StageScratch(func(w io.Writer) error {
		_, err := io.Copy(w, withoutBOM(clientReader{http.MaxBytesReader(nil, r.Body, mostPageZoneBytes), tooLarge}))
		return err
	})
	if err != nil {
		return err
	}
	defer staged.Discard()
	release, err := memory.ClaimZones(r.Context(), s.Memory.Zones, staged.Size)
	if err != nil {
		return err
	}
	defer release()
	text := make([]byte, staged.Size)
	if _, err := io.ReadFull(readStaged(staged), text); err != nil {
		return err
	}
	text = label.CleanJSON(text)
	if list, err := zone.Parse(text); err != nil {
		return err
	} else if len(list.Shapes) > mostPageZones {
		return tooLarge()
	}
	id, err := s.Store.AddZoneFile(r.Context(), pathID(r), cmp.Or(r.URL.Query().Get("name"), "zones.geojson"), text)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusCreated, map[string]string{"id": id})
}
