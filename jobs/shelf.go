package jobs

import (
	"cmp"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/store"
)

// openBlobs gives tasks their stored files, each opened once until release.
type openBlobs struct {
	store   *store.Store
	files   map[string]store.Original
	sources map[string]*source.Source
	readers []blob.Reader
}

func newShelf(s *store.Store, files map[string]store.Original) *openBlobs {
	return &openBlobs{store: s, files: files, sources: map[string]*source.Source{}}
}

// newTask returns a task that has failed already if one of its images is not stored.
func (s *openBlobs) newTask(kind string, input store.Input) *task {
	t := &task{kind: kind, Input: input}
	t.input = s.open(t, t.Image)
	for _, n := range t.Options.Images {
		t.named = append(t.named, engine.Named{Name: n.Name, Input: s.open(t, n.Image), Options: n.Options.Plan(), Reading: n.Options.Reading})
	}
	return t
}

func (s *openBlobs) open(t *task, id string) engine.Input {
	file, stored := s.files[id]
	if !stored {
		t.err = cmp.Or(t.err, store.UnknownImage(id))
		return engine.Input{}
	}
	if s.sources[id] == nil {
		reader := s.store.ReadImage(id, file.Bytes)
		s.readers, s.sources[id] = append(s.readers, reader), source.FromReaderAt(reader, file.Bytes)
	}
	t.fileBytes += file.Bytes
	input := engine.Input{ID: id, Source: s.sources[id], Hints: hints(t.Options)}
	input.Hints.DType = cmp.Or(input.Hints.DType, file.DType)
	return input
}

func hints(o options.Set) container.Hints { return container.Hints{DType: o.DType, Partial: o.Partial} }

func (s *openBlobs) release() {
	for _, reader := range s.readers {
		reader.Release()
	}
	clear(s.sources)
	s.readers = nil
}
