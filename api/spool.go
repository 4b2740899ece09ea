package api

import (
	"io"
	"net/http"
	"strconv"

	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
)

// A large body is written aside, to disk, while its memory is claimed, and is sent afterwards.
// So a client that reads slowly holds up nobody else.

func (s *server) spoolBytes(text []byte) (*blob.Staged, error) {
	return s.Store.Blobs().StageScratch(func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}

func (s *server) spoolJSON(body any) (*blob.Staged, error) {
	text, err := marshal(body)
	if err != nil {
		return nil, err
	}
	return s.spoolBytes(text)
}

// copySpooled sends a body, and discards it.
func copySpooled(w io.Writer, body *blob.Staged) error {
	defer body.Discard()
	_, err := io.CopyBuffer(w, readStaged(body), make([]byte, min(body.Size+1, requestBytes/2)))
	return err
}

// sendSpooled answers with a JSON body, and discards it.
func sendSpooled(w http.ResponseWriter, status int, body *blob.Staged) error {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.FormatInt(body.Size, 10))
	w.WriteHeader(status)
	return copySpooled(w, body)
}

// sendPage answers with {name: entries, "next": cursor}, and links to the next page.
func sendPage[T, Body any](s *server, w http.ResponseWriter, r *http.Request, name string, bodyOf func(T) Body, read func() ([]T, string, error)) error {
	spool := func() (*blob.Staged, error) {
		release, err := s.Memory.For(rowCopies*store.PageBytes).ClaimUpTo(r.Context(), rowCopies*store.PageBytes)
		if err != nil {
			return nil, err
		}
		defer release()
		entries, next, err := read()
		if err != nil {
			return nil, err
		}
		bodies := make([]Body, len(entries))
		for i, entry := range entries {
			bodies[i] = bodyOf(entry)
		}
		return s.spoolJSON(map[string]any{name: bodies, "next": linkNext(w, r, next)})
	}
	body, err := spool()
	if err != nil {
		return err
	}
	return sendSpooled(w, http.StatusOK, body)
}

// linkNext adds the header that leads to the next page, and returns its cursor, or nil after the last page.
func linkNext(w http.ResponseWriter, r *http.Request, next string) *string {
	if next == "" {
		return nil
	}
	query := r.URL.Query()
	query.Set("cursor", next)
	w.Header().Set("Link", "<"+exchangeOf(w).prefix+r.URL.EscapedPath()+"?"+query.Encode()+`>; rel="next"`)
	return &next
}
