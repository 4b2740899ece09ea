package api

import (
	"io"
	"net/http"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/storage/blob"
)

const (
	// inputBytes covers an input and its task. Each has its own copy of the options too.
	inputBytes     = 2 << 10
	patchesExample = `{"inputs": [{"image": "ID", "region": [0, 0, 256, 256]}]}`
)

func (s *server) postPixels(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	body, err := s.stageJob(r)
	if err != nil {
		return err
	}
	defer body.Discard()
	text, err := s.outlinePatches(r, body)
	if err != nil {
		return err
	}
	tab := s.Memory.Uploads.Tab()
	defer tab.Release()
	each := inputBytes + valueCopies*int64(len(text.members["options"])+text.longestInput)
	if err := tab.Add(r.Context(), each*int64(min(text.count, catalog.PatchesAtOnce))); err != nil {
		return err
	}
	request, err := text.request(ask.Decode)
	if err != nil {
		return err
	}
	if request.Total == 0 {
		return invalid("inputs is empty: give one or more, as in %s", patchesExample)
	}
	return s.Catalog.AskPatches(r.Context(), request, tab, func(result *report.Result, output func(io.Writer) error) error {
		return writeOutput(w, result, "pixels", output)
	})
}

func (s *server) outlinePatches(r *http.Request, body *blob.Staged) (*jobText, error) {
	release, err := s.claimValue(r.Context(), body)
	if err != nil {
		return nil, err
	}
	defer release()
	text, err := outlineJob(readStaged(body), s.MaxItems, patchesExample)
	if err != nil {
		return nil, err
	}
	if kind := text.members["kind"]; kind != nil && string(kind) != `"`+ask.Decode.Name+`"` {
		return nil, invalid("this route always gives pixels: leave kind out, as in %s", patchesExample)
	}
	return text, nil
}
