package container_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

const tagSubfileType = 254

func deflate(data []byte) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	return out.Bytes()
}

func deflatePage(p *fixture.Picture, size image.Point) fixture.Page {
	tiles := fixture.Tiles(p, size, func(tile *fixture.Picture) []byte { return deflate(tile.Bands[0].Data) })
	return fixture.Page{Size: image.Pt(p.Width, p.Height), TileSize: size, Tiles: tiles, Fields: map[int][]int{tagCompression: {8}}}
}

// bytesFor opens a file, and returns a function that counts the bytes read for a region of it.
func bytesFor(t *testing.T, data []byte) func(region image.Rectangle) int64 {
	file, err := container.Open(onStorage(data), container.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return func(region image.Rectangle) int64 {
		src := onStorage(data)
		if err := decodeAny(t, file, src, plan.Options{Region: &region}); err != nil {
			t.Fatal(err)
		}
		return src.BytesRead()
	}
}

func TestOnlyTheCellsOfARegionAreRead(t *testing.T) {
	p, region := fixture.Generate(fixture.Spec{Width: 600, Height: 64}), image.Rect(17, 30, 30, 34)
	page := deflatePage(p, tileSize)
	if got, want := bytesFor(t, tiffOf(page))(region), len(page.Tiles[38+1])+len(page.Tiles[2*38+1]); got != int64(want) {
		t.Errorf("two tiles of %d bytes took %d", want, got)
	}
	strip := fixture.Page{Size: page.Size, TileSize: page.Size, Strips: true, Tiles: [][]byte{p.Bands[0].Data}}
	if got := bytesFor(t, tiffOf(strip))(region); got != 13*4 {
		t.Errorf("13x4 uncompressed samples took %d bytes", got)
	}
}

func TestALargeCellIsDecompressedOnceForItsParts(t *testing.T) {
	size := image.Pt(3000, 3000)
	page := fixture.Page{Size: size, TileSize: size, Strips: true, Tiles: [][]byte{deflate(make([]byte, size.X*size.Y))}, Fields: map[int][]int{tagCompression: {8}}}
	read := bytesFor(t, tiffOf(page))
	if first, second := read(image.Rect(0, 0, 256, 256)), read(image.Rect(256, 0, 512, 256)); first == 0 || second != 0 {
		t.Errorf("the parts took %d and %d bytes", first, second)
	}
}

func TestPagesOfOneSizeAndFormatAreFrames(t *testing.T) {
	var pictures []*fixture.Picture
	for seed, size := range []image.Point{{44, 36}, {44, 36}, {22, 18}} {
		pictures = append(pictures, fixture.Generate(fixture.Spec{Seed: uint64(seed), Width: size.X, Height: size.Y}))
	}
	first, second, small := deflatePage(pictures[0], tileSize), pageOf(pictures[1], uncompressed), deflatePage(pictures[2], tileSize)
	second.TileSize, second.Strips = image.Pt(44, 5), true
	second.Tiles = fixture.Tiles(pictures[1], second.TileSize, uncompressed)
	check(t, tiffOf(first, second), plan.Options{Frame: new(1)}, pictures[1].Bands)

	picked := fixture.Paint(pictures[2].Spec, func(_, x, y int) int32 { return int32(pictures[0].Bands[0].Data[2*y*44+2*x]) })
	check(t, tiffOf(first, small), plan.Options{Reduce: 1}, picked.Bands, "ignored_image") // it does not say that it is an overview
	small.Fields[tagSubfileType] = []int{1}
	check(t, tiffOf(first, small), plan.Options{Reduce: 1}, pictures[2].Bands)
	check(t, tiffOf(first, small), plan.Options{Reduce: 1, Pick: true}, picked.Bands)
	if d := check(t, tiffOf(first, small), plan.Options{Reduce: 1, Region: new(image.Rect(1, 1, 2, 9))}, nil); d.Bands[0].Width != 0 {
		t.Errorf("a region between the overview's columns gives %+v", d.Bands)
	}
	refused(t, tiffOf(first, small), plan.Options{Reduce: 7}, fault.InvalidRequest, "from 0 to 6")
}

func TestCompressedTIFFCutShort(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 23, Height: 19})
	page := deflatePage(p, tileSize)
	data := tiffOf(page)
	checkEveryCut(t, data, 4, len(data), plan.Options{})
	check(t, data[:len(data)-1], plan.Options{Partial: true}, blanked(p, image.Rect(16, 16, 32, 32)), "partial")
}

func pngChunk(name string, data ...byte) []byte {
	body := append([]byte(name), data...)
	return binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), body...), crc32.ChecksumIEEE(body))
}

// pngOf puts further chunks behind the header.
func pngOf(t testing.TB, picture image.Image, chunks ...[]byte) []byte {
	const headerEnd = 8 + 12 + 13
	var out bytes.Buffer
	if err := png.Encode(&out, picture); err != nil {
		t.Fatal(err)
	}
	return slices.Concat(out.Bytes()[:headerEnd], slices.Concat(chunks...), out.Bytes()[headerEnd:])
}

func jpegOf(t testing.TB, picture image.Image) []byte {
	var out bytes.Buffer
	if err := jpeg.Encode(&out, picture, nil); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

var (
	twoPixels  = image.Rect(0, 0, 2, 1)
	twoGreys   = &image.Gray{Pix: []byte{7, 9}, Stride: 2, Rect: twoPixels}
	twoColours = &image.RGBA{Pix: []byte{1, 2, 3, 255, 1, 2, 4, 255}, Stride: 8, Rect: twoPixels}
	twoIndices = &image.Paletted{Pix: []byte{1, 0}, Stride: 2, Rect: twoPixels, Palette: color.Palette{color.NRGBA{1, 2, 3, 0}, color.NRGBA{4, 5, 6, 255}}}
)

func samplesOf(d decoded) (all []byte) {
	for _, band := range d.Bands {
		all = append(all, band.Data...)
	}
	return all
}

func TestPNGDeclarations(t *testing.T) {
	profile := slices.Concat(make([]byte, 16), []byte("GRAY"), make([]byte, 108))
	chunks := [][]byte{pngChunk("iCCP", append([]byte("p\x00\x00"), deflate(profile)...)...), pngChunk("pHYs", 0, 0, 1, 0, 0, 0, 2, 0, 1), pngChunk("tRNS", 0, 9)}
	d := check(t, pngOf(t, twoGreys, chunks...), plan.Options{}, nil)
	if !bytes.Equal(samplesOf(d), twoGreys.Pix) || d.Nodata != "9" || !bytes.Equal(d.ICC, profile) || d.ResolutionX != 256 || d.ResolutionY != 512 {
		t.Errorf("grey gives %+v", d.Image)
	}
	keyed := pngOf(t, twoColours, pngChunk("tRNS", 0, 1, 0, 2, 0, 3))
	d, mask := check(t, keyed, plan.Options{}, nil), check(t, keyed, plan.Options{Subject: plan.InternalMask}, nil)
	if !bytes.Equal(samplesOf(d), []byte{1, 1, 2, 2, 3, 4}) || !bytes.Equal(samplesOf(mask), []byte{0, 255}) {
		t.Errorf("a transparent colour gives %v, and the mask %v", d.Bands, mask.Bands)
	}
	if d = check(t, pngOf(t, twoIndices), plan.Options{}, nil); !bytes.Equal(samplesOf(d), []byte{4, 1, 5, 2, 6, 3, 255, 0}) || !d.Alpha {
		t.Errorf("a palette gives %+v", d.Image)
	}
}

func TestBadPictures(t *testing.T) {
	for _, data := range [][]byte{pngOf(t, twoColours), jpegOf(t, twoColours)} {
		for n := 8; n < len(data); n++ {
			if _, err := container.Open(source.FromBytes(data[:n]), container.Limits{}); fault.CodeOf(err) != fault.Truncated {
				t.Fatalf("%.4q cut to %d of %d bytes: %v", data, n, len(data), err)
			}
		}
		check(t, append(data, make([]byte, 5000)...), plan.Options{}, nil)
	}
	data := pngOf(t, twoColours)
	data[len(data)-20]++
	refused(t, data, plan.Options{}, fault.Malformed, "do not decompress")
	data[17], data[21] = 1, 1 // 65,538 by 65,537 pixels
	refused(t, data, plan.Options{}, fault.TooLarge, "in one compressed piece")
}

func FuzzPNG(f *testing.F) {
	fuzzFiles(f, pngOf(f, twoGreys, pngChunk("tRNS", 0, 9)), pngOf(f, twoColours, pngChunk("tRNS", 0, 1, 0, 2, 0, 3)), pngOf(f, twoIndices))
}

func FuzzJPEG(f *testing.F) { fuzzFiles(f, jpegOf(f, twoGreys), jpegOf(f, twoColours)) }

func FuzzTIFFOnHost(f *testing.F) {
	p, size := fixture.Generate(fixture.Spec{Width: 7, Height: 4}), image.Pt(4, 4)
	plain := fixture.Page{Size: image.Pt(7, 4), TileSize: size, Tiles: fixture.Tiles(p, size, uncompressed)}
	described := plain
	described.Texts = omeOf(`DimensionOrder="XYCZT" SizeC="2" SizeZ="1" SizeT="1"`, `<TiffData IFD="0" PlaneCount="2"/>`)
	described.Texts[42112], described.Texts[42113] = `<GDALMetadata><Item sample="0" role="scale">2</Item></GDALMetadata>`, "3"
	overview := fixture.Page{Size: image.Pt(4, 2), TileSize: size, Tiles: plain.Tiles[:1], Fields: map[int][]int{tagSubfileType: {1}}}
	photo := fixture.Page{Size: twoPixels.Max, TileSize: twoPixels.Max, Tiles: [][]byte{jpegOf(f, twoColours)}}
	fuzzFiles(f,
		tiffOf(deflatePage(p, size), overview, withFields(plain, map[int][]int{tagSubfileType: {4}, 258: {1}})),
		tiffOf(described, plain),
		tiffOf(withFields(plain, map[int][]int{256: {4}, tagSamples: {2}, tagPlanar: {2}, 258: {3}, 338: {2}, tagPhotometric: {3}, 320: {1, 2, 3}})),
		tiffOf(withFields(photo, map[int][]int{tagCompression: {7}, tagSamples: {3}, tagPhotometric: {2}})))
}

func TestLargeCellsKeepWithinTheirMemory(t *testing.T) {
	size := image.Pt(3000, 3000)
	data := tiffOf(fixture.Page{Size: size, TileSize: size, Strips: true, Tiles: [][]byte{deflate(make([]byte, size.X*size.Y))}, Fields: map[int][]int{tagCompression: {8}}})
	readTwice := func(memory int64) (again int64, err error) {
		file, err := container.OpenAs(onStorage(data), container.Limits{}, container.Hints{CellMemory: container.NewCellMemory(memory)})
		for i := 0; i < 2 && err == nil; i++ {
			src := onStorage(data)
			err = file.Levels[0].ReadCell(src, container.Cell{}, image.Rect(0, 0, 256, 256), nil, func(*array.Block) {})
			again = src.BytesRead()
		}
		return again, err
	}
	if again, err := readTwice(16 << 20); err != nil || again != 0 {
		t.Errorf("a cell that fits was read again: %d bytes, %v", again, err)
	}
	if again, err := readTwice(4 << 20); err != nil || again == 0 {
		t.Errorf("a cell that does not fit was kept, or failed: %v", err)
	}
	if _, err := readTwice(2 << 20); fault.CodeOf(err) != fault.TooLarge || fault.Flatten(err).Remedy != fault.Memory {
		t.Errorf("a cell of over four times the memory: %v", err)
	}
}
