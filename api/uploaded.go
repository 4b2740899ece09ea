package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/stack"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
)

// An uploadedFile is one that the upload page has sent by itself. A product's XML is no image, so it comes here.
type uploadedFile struct {
	Name     string `json:"name"`
	Image    string `json:"image"`
	IsDICOM  bool   `json:"dicom"`
	Metadata string `json:"metadata"`
	Refusal  string `json:"refusal"`
}

// postUploaded stores the stacks that some files make, as POST /v1/images does for those of one request.
func (s *server) postUploaded(w http.ResponseWriter, r *http.Request, o options.Set) error {
	list, err := s.stageList(r.Body)
	if err != nil {
		return err
	}
	defer list.Discard()
	var files []uploadedFile
	release, err := s.readList(r.Context(), list, &files)
	if err != nil {
		return err
	}
	defer release()
	parts, slices := stackCandidates(files)
	if err := s.Catalog.ReadSlices(r.Context(), slices); err != nil {
		return err
	}
	g := &grouper{delivery: s.newDelivery(o), members: append(parts, slices...)}
	found, err := g.storeStacks(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, found)
}

// stackCandidates takes a file once, however often it was chosen.
func stackCandidates(files []uploadedFile) (parts, slices []stack.File) {
	seen := map[string]bool{}
	for _, f := range files {
		member := stack.File{Name: label.Name(f.Name), ID: f.Image, Metadata: []byte(f.Metadata)}
		if f.Refusal != "" {
			member.Err = invalid("%s", label.Name(f.Refusal))
		}
		if stack.IsProductPart(member.Name) && !seen[member.Name+member.ID] {
			parts, seen[member.Name+member.ID] = append(parts, member), true
		} else if f.IsDICOM && !seen[member.ID] {
			slices, seen[member.ID] = append(slices, member), true
		}
	}
	return parts, slices
}

// longestList is that of about 250,000 files.
const longestList = 64 << 20

// stageList keeps a page's list of files on disk, so that it holds no memory while it comes.
func (s *server) stageList(from io.Reader) (*blob.Staged, error) {
	tooLarge := func() error {
		return fault.New(fault.TooLarge, "the list of files is longer than %d bytes: choose fewer, or run the job on a search", longestList)
	}
	return s.Store.Blobs().StageScratch(func(w io.Writer) error {
		_, err := io.Copy(w, clientReader{http.MaxBytesReader(nil, io.NopCloser(from), longestList), tooLarge})
		return err
	})
}

// readList decodes a staged list, which takes memory until release.
func (s *server) readList(ctx context.Context, list *blob.Staged, into any) (release func(), err error) {
	claim := valueCopies * list.Size
	if release, err = s.Memory.For(claim).ClaimUpTo(ctx, claim); err != nil {
		return nil, err
	}
	if err := json.NewDecoder(readStaged(list)).Decode(into); err != nil {
		release()
		return nil, invalid("the list of files cannot be read (%v): reload the page", err)
	}
	return release, nil
}
