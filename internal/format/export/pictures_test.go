package export

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// storedPixels returns the big-endian samples that Go's PNG decoder found. It widens all but grey to four channels.
func storedPixels(t *testing.T, img image.Image) []byte {
	switch img := img.(type) {
	case *image.Gray:
		return img.Pix
	case *image.Gray16:
		return img.Pix
	case *image.RGBA:
		return img.Pix
	case *image.RGBA64:
		return img.Pix
	case *image.NRGBA:
		return img.Pix
	case *image.NRGBA64:
		return img.Pix
	}
	t.Fatalf("decoded a %T", img)
	return nil
}

func TestPNGKeepsValues(t *testing.T) {
	const opaque = -1
	for count, channels := range map[int][]int{1: {0}, 2: {0, 0, 0, 1}, 3: {0, 1, 2, opaque}, 4: {0, 1, 2, 3}} {
		for depth, size := range map[int]int{1: 1, 8: 1, 15: 2, 16: 2} {
			img := picture(201, 150, slices.Repeat([]raster.Format{unsigned(depth)}, count)...)
			decoded, err := png.Decode(bytes.NewReader(encoded(t, img, Options{Format: PNG})))
			must(t, err)
			var want []byte
			for pixel := range slices.Chunk(ordered(img, false), count) {
				for _, c := range channels {
					value := uint16(0xFFFF)
					if c != opaque {
						value = uint16(pixel[c])
					}
					want = append(want, binary.BigEndian.AppendUint16(nil, value)[2-size:]...)
				}
			}
			if decoded.Bounds().Dx() != 201 || !bytes.Equal(storedPixels(t, decoded), want) {
				t.Errorf("%d bands of %d bits come back changed", count, depth)
			}
		}
	}
}

func pngChunks(file []byte) map[string][]byte {
	chunks := map[string][]byte{}
	for rest := file[8:]; len(rest) > 0; {
		length := binary.BigEndian.Uint32(rest)
		chunks[string(rest[4:8])], rest = rest[8:8+length], rest[12+length:]
	}
	return chunks
}

func TestPNGCarriesProfileAndResolution(t *testing.T) {
	img := picture(5, 5, unsigned(8), unsigned(8), unsigned(8))
	img.Meaning = raster.Meaning{ICC: iccProfile("RGB ", 500), ResolutionX: 11811.02, ResolutionY: 2834.6}
	chunks := pngChunks(encoded(t, img, Options{Format: PNG}))
	_, packed, _ := bytes.Cut(chunks["iCCP"], []byte{0, 0})
	inflater, err := zlib.NewReader(bytes.NewReader(packed))
	must(t, err)
	if icc, err := io.ReadAll(inflater); err != nil || !bytes.Equal(icc, img.ICC) {
		t.Errorf("the profile changed: %v", err)
	}
	if got := hex.EncodeToString(chunks["pHYs"]); got != fmt.Sprintf("%08x%08x01", 11811, 2835) {
		t.Errorf("pHYs is %s", got)
	}

	img.Bands = img.Bands[:1]
	if pngChunks(encoded(t, img, Options{Format: PNG}))["iCCP"] != nil {
		t.Error("a grey picture carries an RGB profile")
	}
}

func TestJPEGResemblesItsInput(t *testing.T) {
	for _, count := range []int{1, 3} {
		spec := fixture.Spec{Width: 50, Height: 30, Components: count}
		img := &raster.Image{Bands: fixture.Paint(spec, func(c, x, y int) int32 { return int32(70*c + x + y) }).Bands}
		decoded, err := jpeg.Decode(bytes.NewReader(encoded(t, img, Options{Format: JPEG})))
		must(t, err)
		got := fixture.Paint(spec, func(c, x, y int) int32 {
			r, g, b, _ := decoded.At(x, y).RGBA()
			return int32([]uint32{r, g, b}[c] >> 8)
		})
		must(t, fixture.Compare(got.Bands, img.Bands, 3))
	}
}

func TestJPEGCarriesProfileAndResolution(t *testing.T) {
	img := picture(9, 9, unsigned(8))
	img.Meaning = raster.Meaning{ICC: iccProfile("GRAY", 150_000), ResolutionX: 11811, ResolutionY: 2835}
	file, extracted := encoded(t, img, Options{Format: JPEG}), saved(t, nil)
	output(t, fixture.Tool(t, "djpeg"), "-icc", extracted, saved(t, file))
	if icc, err := os.ReadFile(extracted); err != nil || !bytes.Equal(icc, img.ICC) {
		t.Errorf("the profile changed: %v", err)
	}
	if got := hex.EncodeToString(file[13:18]); got != fmt.Sprintf("01%04x%04x", 300, 72) {
		t.Errorf("the JFIF density is %s", got)
	}
}

// dumpedStrips parses the output of tiffinfo -d, which lists the strips of separate planes in turns.
func dumpedStrips(t *testing.T, info string) (directory string, data []byte) {
	parts := strings.Split(info, "\nStrip ")
	strips := make([][]byte, len(parts)-1)
	for _, part := range parts[1:] {
		number, digits, _ := strings.Cut(part, ":")
		index, err := strconv.Atoi(number)
		must(t, err)
		strips[index], err = hex.DecodeString(strings.Join(strings.Fields(digits), ""))
		must(t, err)
	}
	return parts[0], slices.Concat(strips...)
}

func TestLibtiffReadsTIFF(t *testing.T) {
	tiffinfo := fixture.Tool(t, "tiffinfo")
	for i, a := range arrays {
		for _, planar := range []bool{false, true} {
			img, limit, magic := picture(7, 4, a.formats...), uint64(classicTIFFLimit), "II*"
			if i%4 == 3 { // several strips, the last one short
				img = picture(301, 450, a.formats...)
			}
			if i%2 == 1 == planar {
				limit, magic = 100, "II+"
			}
			var file bytes.Buffer
			must(t, writeTIFF(&file, []*raster.Image{img}, Options{ChannelsFirst: planar}, limit))
			directory, data := dumpedStrips(t, output(t, tiffinfo, "-d", saved(t, file.Bytes())))
			if !bytes.Equal(data, encoded(t, img, Options{Format: Raw, ChannelsFirst: planar})) ||
				!bytes.HasPrefix(file.Bytes(), []byte(magic)) ||
				!strings.Contains(directory, "Bits/Sample: "+strings.TrimLeft(a.dtype, "uint")) ||
				strings.Contains(directory, "Format: signed") != (a.dtype[0] == 'i') ||
				strings.Contains(directory, "separate image planes") != (planar && len(a.formats) > 1) {
				t.Errorf("%v, planar %v, %s: libtiff finds other samples, or\n%s", a.formats, planar, magic, directory)
			}
		}
	}
}

func TestTIFFSaysWhatItsBandsMean(t *testing.T) {
	for _, c := range []struct {
		bands   int
		meaning raster.Meaning
		want    []string
	}{
		{3, raster.Meaning{}, []string{"RGB color", "Width: 7 Image Length: 4"}},
		{2, raster.Meaning{Space: raster.Gray, Alpha: true, Premultiplied: true}, []string{"min-is-black", "1<assoc-alpha>"}},
		{5, raster.Meaning{Space: raster.RGB, Alpha: true}, []string{"RGB color", "2<unspecified, unassoc-alpha>"}},
		{4, raster.Meaning{Space: raster.CMYK, ICC: iccProfile("CMYK", 501), ResolutionX: 11811, ResolutionY: 250},
			[]string{"separated", "<present>, 501 bytes", "118.11, 2.5 pixels/cm"}},
	} {
		img := picture(7, 4, slices.Repeat([]raster.Format{unsigned(8)}, c.bands)...)
		img.Meaning = c.meaning
		info := output(t, fixture.Tool(t, "tiffinfo"), saved(t, encoded(t, img, Options{Format: TIFF})))
		for _, want := range c.want {
			if !strings.Contains(info, want) {
				t.Errorf("%q is missing from\n%s", want, info)
			}
		}
	}
}
