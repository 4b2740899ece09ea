package codestream

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// onServer counts the reads of a source that claims to be remote.
type onServer struct {
	*bytes.Reader
	mu    sync.Mutex
	reads int
}

func (s *onServer) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads++
	return s.Reader.ReadAt(p, offset)
}

func (*onServer) Prefetch([]source.Range) {}

// manyTiles has 100 tiles, which comments bring to sizes around 50 kB that differ by up to spread.
func manyTiles(t *testing.T, spread int) *sketch {
	s, r := dissect(fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 160, Height: 160}), "-t", "16,16", "-n", "2")), rand.New(rand.NewPCG(1, 1))
	for i := range s.parts {
		s.parts[i].declared = 1
		s.parts[i].header = append(s.parts[i].header, seg(com, make([]byte, 60_000-r.IntN(spread))))
	}
	return s
}

// searchFor opens one tile through a new Stream, and checks that it is the tile that a walk finds.
func searchFor(t *testing.T, data []byte, walked *Stream, number int) (reads int, bytesRead int64) {
	t.Helper()
	server := &onServer{Reader: bytes.NewReader(data)}
	src := source.FromReaderAt(server, int64(len(data)))
	s, err := open(src)
	if err != nil {
		t.Fatal(err)
	}
	got, err := s.Tile(src, number)
	want, wantErr := walked.Tile(source.FromBytes(data), number)
	if err != nil || wantErr != nil || !slices.Equal(got.bodies, want.bodies) {
		t.Fatalf("tile %d is not where a walk finds it: %v, %v", number, err, wantErr)
	}
	return server.reads, src.BytesRead()
}

func TestASearchFindsAnyTileInFewReads(t *testing.T) {
	data := manyTiles(t, 10_000).bytes()
	walked, err := open(source.FromBytes(data))
	if err != nil {
		t.Fatal(err)
	}
	for number := range walked.TileCount() {
		// Two of the tiles' worth of bytes are the comments in the headers of the first tile and of this one.
		if reads, bytesRead := searchFor(t, data, walked, number); reads > 14 || bytesRead > 5*60_000 {
			t.Errorf("tile %d took %d reads of %d bytes", number, reads, bytesRead)
		}
	}
}

func TestASearchIsRightWhereItsGuessesAreNot(t *testing.T) {
	for name, change := range map[string]func(*sketch){
		"uneven": func(*sketch) {},
		"shuffled": func(s *sketch) {
			rand.New(rand.NewPCG(2, 1)).Shuffle(99, func(i, j int) { s.parts[i+1], s.parts[j+1] = s.parts[j+1], s.parts[i+1] })
		},
		"split": func(s *sketch) {
			s.parts[70].declared = 2
			s.parts = append(s.parts, sketchPart{tile: 70, part: 1, declared: 2, body: s.parts[70].body})
			s.parts[70].body = nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := manyTiles(t, 50_000)
			change(s)
			data := s.bytes()
			walked, err := open(source.FromBytes(data))
			if err != nil {
				t.Fatal(err)
			}
			for number := range walked.TileCount() {
				searchFor(t, data, walked, number)
			}
		})
	}
}

func remoteSource(data []byte) *source.Source {
	return source.FromReaderAt(&onServer{Reader: bytes.NewReader(data)}, int64(len(data)))
}

func TestASearchMissesNoTilePartThatWasNotDeclared(t *testing.T) {
	s := manyTiles(t, 10_000)
	want := mustRead(t, s.bytes()).blocks
	s.parts = append(s.parts, sketchPart{tile: 0, part: 1, declared: 1, body: s.parts[0].body})
	s.parts[0].body = nil
	if got, err := readFrom(remoteSource(s.bytes()), AllLayers); err != nil || !slices.Equal(got.blocks, want) {
		t.Errorf("read %d blocks, want the same %d: %v", len(got.blocks), len(want), err)
	}
}

func TestASearchSurvivesDamagedSOTs(t *testing.T) {
	data, r := manyTiles(t, 10_000).bytes(), rand.New(rand.NewPCG(3, 1))
	walked, err := open(source.FromBytes(data))
	if err != nil {
		t.Fatal(err)
	}
	for range 300 {
		number := r.IntN(walked.TileCount())
		at := walked.layout.parts[max(number-r.IntN(3), 0)].Offset + r.Int64N(sotBytes)
		was := data[at]
		data[at] = byte(r.IntN(1 << r.IntN(9)))
		src := remoteSource(data)
		s, err := open(src)
		if err == nil {
			_, err = s.Tile(src, number)
		}
		if err != nil && fault.CodeOf(err) == "" {
			t.Errorf("byte %d as %d, tile %d: %v", at, data[at], number, err)
		}
		data[at] = was
	}
}
