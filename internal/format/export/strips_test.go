package export

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"math"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestSamplesOfManyStripsStayInOrder(t *testing.T) {
	for _, formats := range [][]raster.Format{{unsigned(16), unsigned(16), unsigned(16)}, {unsigned(16), unsigned(8)}} {
		img := picture(501, 433, formats...)
		got := raster.Band{Format: unsigned(16), Width: 501 * len(formats), Height: 433, Data: encoded(t, img, Options{Format: Raw})}
		if !slices.Equal(fixture.Samples(got), ordered(img, false)) {
			t.Errorf("%v come out changed", formats)
		}
	}
}

func TestAPNGOfManyStripsIsOneStream(t *testing.T) {
	for _, size := range []image.Point{{701, 613}, {stripBytes/2 + 3, 3}, {1, 2}} {
		img := picture(size.X, size.Y, unsigned(16))
		decoded, err := png.Decode(bytes.NewReader(encoded(t, img, Options{Format: PNG}))) // It checks the CRCs and the Adler-32.
		must(t, err)
		for i, want := range fixture.Samples(img.Bands[0]) {
			if got := decoded.(*image.Gray16).Gray16At(i%size.X, i/size.X).Y; int32(got) != want {
				t.Fatalf("%v: sample %d is %d, want %d", size, i, got, want)
			}
		}
	}
}

func TestLibtiffReadsCompressedTIFF(t *testing.T) {
	tiffinfo := fixture.Tool(t, "tiffinfo")
	images := []*raster.Image{
		{Bands: []raster.Band{valuesOf(float(32), 0.25, float32(math.NaN()), -3)}},
		{Bands: []raster.Band{valuesOf[int64](signed(64), math.MinInt64, 7)}},
		picture(1, 3, unsigned(8)),
		picture(301, 450, unsigned(12), unsigned(12)),
	}
	for _, a := range arrays {
		images = append(images, picture(13, 4, a.formats...))
	}
	for i, img := range images {
		for compression, scheme := range map[Compression]string{Deflate: "Scheme: AdobeDeflate", Zstd: "Scheme: ZSTD"} {
			planar := i%2 == 0 == (compression == Zstd)
			o := Options{Format: TIFF, ChannelsFirst: planar, Compression: compression}
			file := encoded(t, img, o)
			dump, err := exec.Command(tiffinfo, "-d", saved(t, file)).Output() // It warns that it does not know GDAL's tag for NaN.
			must(t, err)
			directory, data := dumpedStrips(t, string(dump))
			if !bytes.Equal(data, encoded(t, img, Options{Format: Raw, ChannelsFirst: planar})) || !strings.Contains(directory, scheme) {
				t.Errorf("image %d, planar %v: libtiff finds other samples, or\n%s", i, planar, directory)
			}
			var again bytes.Buffer
			must(t, newTIFFStrips(img, commonType(img), o, 0).write(&again))
			if !bytes.HasSuffix(file, again.Bytes()) {
				t.Errorf("image %d: %s gives other strips when none is kept", i, compression)
			}
		}
	}
}

func TestCompressionShrinksASmoothTIFF(t *testing.T) {
	ramp := &raster.Image{Bands: fixture.Paint(fixture.Spec{Width: 300, Height: 200, Depth: 16}, func(_, x, y int) int32 { return int32(x + 300*y) }).Bands}
	for _, compression := range []Compression{Deflate, Zstd} {
		if size := len(encoded(t, ramp, Options{Format: TIFF, Compression: compression})); size > 300*200*2/10 {
			t.Errorf("%s leaves %d bytes", compression, size)
		}
		if err := Check([]*raster.Image{ramp}, Options{Format: PNG, Compression: compression}); fault.CodeOf(err) != fault.InvalidRequest {
			t.Errorf("%s for a PNG gives %v", compression, err)
		}
	}
}

type failingWriter struct{}

var errFull = errors.New("full")

func (failingWriter) Write([]byte) (int, error) { return 0, errFull }

func TestStripsAreMadeOnlyALittleAhead(t *testing.T) {
	var made atomic.Int64
	err := writeStrips(failingWriter{}, 10_000, stripBytes, false, func(_ int, buffer []byte) []byte {
		made.Add(1)
		return append(buffer, 0)
	})
	if !errors.Is(err, errFull) || made.Load()*stripBytes > aheadBytes {
		t.Errorf("got %v after %d strips", err, made.Load())
	}
}
