package engine_test

import (
	"bytes"
	"compress/zlib"
	"image"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func deflatedTIFF(p *fixture.Picture, tileSize image.Point) fixture.TIFF {
	tiles := fixture.Tiles(p, tileSize, func(tile *fixture.Picture) []byte {
		var out bytes.Buffer
		w := zlib.NewWriter(&out)
		_, _ = w.Write(tile.Bands[0].Data) // a buffer takes everything
		_ = w.Close()
		return out.Bytes()
	})
	return fixture.TIFF{Pages: []fixture.Page{{Size: image.Pt(p.Width, p.Height), TileSize: tileSize, Tiles: tiles, Fields: map[int][]int{259: {8}}}}}
}

func TestValidateCellsOnTheHost(t *testing.T) {
	v, p := newVerdicts(t, engine.Config{}), fixture.Generate(fixture.Spec{Width: 45, Height: 37})
	file := deflatedTIFF(p, image.Pt(32, 16))
	whole := file.Bytes()
	if got, want := v.of(whole), v.of(fixture.OpenJPEG(t, p, "-n", "2")); !got.Valid || got.SHA256 != want.SHA256 {
		t.Errorf("got %+v, want the hash %s", got, want.SHA256)
	}
	file.Pages[0].Tiles[3][9]++
	for tile, data := range map[int][]byte{3: file.Bytes(), 5: whole[:len(whole)-1]} {
		if got := v.of(data); got.Valid || got.SHA256 != "" || got.DamagedTileCount != 1 || got.DamagedTiles[0].Number != tile {
			t.Errorf("damage to tile %d gives %+v", tile, got)
		}
	}
}
