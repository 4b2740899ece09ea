package codestream

import (
	"bytes"
	"image"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// eachBlockOf visits the cells of a tile's code-block grids.
func eachBlockOf(t *Tile, visit func(res *Resolution, s *Subband, x, y int, at Place)) {
	var res Resolution
	for c := range t.Styles {
		for number := range int(t.Styles[c].Levels) + 1 {
			t.Resolution(c, number, &res)
			for _, s := range res.Subbands() {
				for y := s.blocks.Min.Y; y < s.blocks.Max.Y; y++ {
					for x := s.blocks.Min.X; x < s.blocks.Max.X; x++ {
						visit(&res, &s, x, y, Place{t.Number, c, number, s.Orientation, res.Cover(&s, image.Rect(x, y, x+1, y+1)).Min})
					}
				}
			}
		}
	}
}

// filledWriter has made-up blocks in most places, and precincts of 2x2 blocks or fewer.
func filledWriter(t *testing.T) (*Writer, map[Place]block.Coded) {
	size := Size{Image: image.Rect(0, 0, 900, 500), TileSize: image.Pt(512, 512), Tiles: image.Pt(2, 1),
		Components: slices.Repeat([]Component{{Format: raster.Format{Depth: 16}, Step: image.Pt(1, 1)}}, 2)}
	style := Style{Transform: Transform{Levels: 2, Block: Exponents{5, 5}, Reversible: true}, quantisation: losslessQuantisation(16, 2)}
	copy(style.precincts[:], []uint8{0xFF, 0x77, 0x77})
	coding := Coding{Order: PCRL, Styles: []Style{style, style}}
	spool := &Spool{MemoryBytes: pageBytes, Folder: t.TempDir()}
	t.Cleanup(func() { _ = spool.Close() })
	w, err := newWriter(size, coding, spool, func(int) (Coding, error) { return coding, nil })
	if err != nil {
		t.Fatal(err)
	}
	r, put := rand.New(rand.NewPCG(1, 19)), map[Place]block.Coded{}
	for number := range size.TileCount() {
		eachBlockOf(w.Tile(number), func(_ *Resolution, _ *Subband, _, _ int, at Place) {
			if r.IntN(3) == 0 {
				return
			}
			coded := block.Coded{Cleanup: 2 + r.IntN(1<<r.IntN(15)), Passes: uint8(1 + r.IntN(3)), Skipped: uint8(r.IntN(15))}
			coded.Data = make([]byte, coded.Cleanup+min(int(coded.Passes)-1, 1)*(1+r.IntN(2046)))
			for i := range coded.Data {
				coded.Data[i] = byte(r.IntN(255))
			}
			put[at] = coded
		})
	}
	for range 2 { // in no order, and twice
		for at, coded := range put {
			if err := w.Put(at, coded); err != nil {
				t.Fatal(err)
			}
		}
	}
	if spool.file == nil {
		t.Fatal("the blocks all fit in memory")
	}
	return w, put
}

func TestWrittenBlocksAreReadBack(t *testing.T) {
	w, put := filledWriter(t)
	w.partBytes = 150_000
	length, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if _, err := w.WriteTo(&file); err != nil || int64(file.Len()) != length {
		t.Fatalf("wrote %d of %d bytes: %v", file.Len(), length, err)
	}
	src := source.FromBytes(file.Bytes())
	s, err := Open(src, source.Range{Length: length}, Limits{})
	if err != nil {
		t.Fatal(err)
	}
	if departures, err := s.Departures(src); err != nil || len(departures) > 0 || len(s.listed) < 3*s.TileCount() {
		t.Fatalf("%d tile-parts in TLM, with the departures %v: %v", len(s.listed), departures, err)
	}
	for number := range s.TileCount() {
		tile, err := s.Tile(src, number)
		if err != nil || len(tile.lengths.list) != tile.precincts {
			t.Fatalf("tile %d lacks PLT: %v", number, err)
		}
		index, err := tile.Index(src, nil)
		if err != nil || len(index.Warnings) > 0 {
			t.Fatal(index.Warnings, err)
		}
		eachBlockOf(tile, func(res *Resolution, subband *Subband, x, y int, at Place) {
			var reader BlockReader
			var got Block
			reader.Begin(&index, res, subband, AllLayers)
			coded, err := reader.Read(x, y, &got)
			want, isPut := put[at]
			if err != nil || coded != isPut {
				t.Fatalf("%+v: coded is %v: %v", at, coded, err)
			}
			if coded && (got.Passes != want.Passes || got.Skipped != want.Skipped || int(reader.Segments[0]) != want.Cleanup ||
				!bytes.Equal(file.Bytes()[reader.Ranges[0].Offset:reader.Ranges[0].End()], want.Data)) {
				t.Fatalf("%+v: read %+v", at, got)
			}
		})
	}
}

func TestAPacketMustFitATilePart(t *testing.T) {
	w, _ := filledWriter(t)
	w.partBytes = 1000
	if _, err := w.Finish(); fault.CodeOf(err) != fault.TooLarge {
		t.Error(err)
	}
}
