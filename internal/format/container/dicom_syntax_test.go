package container_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// native describes an uncompressed file. Its odd size makes frames start within words, and those of one bit within bytes.
type native struct {
	allocated, stored, shift int
	signed, color, planar    bool
}

const nativeWidth, nativeHeight, nativeFrames = 21, 13, 3

func bit(b bool) int { return map[bool]int{true: 1}[b] }

// nativeFile has the given pixel data. Further elements replace the usual ones.
func nativeFile(n native, pixels []byte, elements ...[]byte) []byte {
	us := func(tag uint32, v int) []byte { return fixture.Numbers(tag, "US", v) }
	return fixture.DICOM{Syntax: "1.2.840.10008.1.2.1", Elements: append([][]byte{
		fixture.Text(0x0008_0016, "UI", "1.2.840.10008.5.1.4.1.1.7"), fixture.Text(0x0008_0018, "UI", "2.25.1"), fixture.Text(0x0010_0010, "PN", fixture.Patient),
		us(0x0028_0002, 1+2*bit(n.color)), photometric([]string{"MONOCHROME2", "RGB"}[bit(n.color)]), us(0x0028_0006, bit(n.planar)), frameCount(fmt.Sprint(nativeFrames)),
		us(0x0028_0010, nativeHeight), us(0x0028_0011, nativeWidth),
		us(0x0028_0100, n.allocated), us(0x0028_0101, n.stored), us(0x0028_0102, n.stored-1+n.shift), us(0x0028_0103, bit(n.signed)),
		pixels,
	}, elements...)}.Bytes()
}

// generate fills the bits beside each sample with noise, as overlays once did.
func (n native) generate() (file []byte, pictures []*fixture.Picture) {
	random, samples := rand.New(rand.NewPCG(7, uint64(n.stored))), 1+2*bit(n.color)
	data, at := make([]byte, (nativeFrames*nativeWidth*nativeHeight*samples*n.allocated+7)/8), 0
	for frame := range uint64(nativeFrames) {
		p := fixture.Generate(fixture.Spec{Seed: frame, Width: nativeWidth, Height: nativeHeight, Components: samples, Depth: n.stored, Signed: n.signed})
		pictures = append(pictures, p)
		var bands [][]int32
		for _, band := range p.Bands {
			bands = append(bands, fixture.Samples(band))
		}
		for i := range nativeWidth * nativeHeight * samples {
			v := bands[i%samples][i/samples]
			if n.planar {
				v = bands[i/len(bands[0])][i%len(bands[0])]
			}
			mask := (uint64(1)<<n.stored - 1) << n.shift
			cell := uint64(v)<<n.shift&mask | random.Uint64()&^mask
			for b := range n.allocated {
				data[at/8] |= byte(cell>>b&1) << (at % 8)
				at++
			}
		}
	}
	return nativeFile(n, fixture.Element(0x7FE0_0010, "OW", data)), pictures
}

func TestDICOMAsDCMTKWritesIt(t *testing.T) {
	plain := []string{"dcmconv +te", "dcmconv +ti", "dcmconv +tb", "dcmconv +td"}
	all := append(slices.Clone(plain), "dcmcrle", "dcmcjpeg +e1", "dcmcjpeg +e1 +fs 1 -ot")
	var predictors []string
	for predictor := 2; predictor <= 7; predictor++ {
		predictors = append(predictors, fmt.Sprint("dcmcjpeg +el +sv ", predictor))
	}
	for n, commands := range map[native][]string{
		{allocated: 1, stored: 1}:                            plain,
		{allocated: 8, stored: 8, color: true}:               slices.Concat(all, predictors[2:]),
		{allocated: 8, stored: 7, color: true, planar: true}: all[:5], // dcmcjpeg mixes up the planes of several frames
		{allocated: 12, stored: 12}:                          plain[2:3],
		{allocated: 16, stored: 8}:                           all,
		{allocated: 16, stored: 12, signed: true}:            slices.Concat(all, predictors),
		{allocated: 16, stored: 16, color: true}:             all,
		{allocated: 32, stored: 20, signed: true}:            all[:5],
	} {
		file, pictures := n.generate()
		for _, command := range commands {
			t.Run(fmt.Sprintf("%+v %s", n, command), func(t *testing.T) {
				data, region := fixture.DCMTK(t, file, command), image.Rect(3, 2, 20, 9)
				checkFrames(t, data, pictures)
				check(t, data, plan.Options{Frame: new(1), Region: &region}, crop(pictures[1].Bands, region))
			})
		}
	}
}

func TestDICOMLossyJPEGEqualsDCMTKsReading(t *testing.T) {
	color, _ := native{allocated: 8, stored: 8, color: true}.generate()
	gray, _ := native{allocated: 8, stored: 8}.generate()
	deep, _ := native{allocated: 16, stored: 16}.generate()
	for _, c := range []struct {
		file    []byte
		command string
		peak    int
	}{
		{gray, "+eb", 1}, {gray, "+ep", 1}, {color, "+eb +cr", 1}, {color, "+eb +s4", 4}, {color, "+eb +s2", 4}, {color, "+eb +n1 +fs 1", 4},
		{color, "+ee +be", 4}, {deep, "+el +pt 3", 0},
	} {
		t.Run(c.command, func(t *testing.T) {
			coded := fixture.DCMTK(t, c.file, "dcmcjpeg "+c.command)
			last := plan.Options{Frame: new(nativeFrames - 1)}
			want := check(t, fixture.DCMTK(t, coded, "dcmdjpeg"), last, nil)
			if err := fixture.Compare(check(t, coded, last, nil).Bands, want.Bands, c.peak); err != nil {
				t.Error(err)
			}
		})
	}
	refused(t, fixture.DCMTK(t, deep, "dcmcjpeg +ee +bt"), plan.Options{}, fault.UnsupportedFormat, "JPEG Extended, with 12 bits")
	refused(t, fixture.DCMTK(t, gray, "dcmcjpls"), plan.Options{}, fault.UnsupportedFormat, "JPEG-LS Lossless")
}

func valuesOfBand(band raster.Band) []float64 {
	values := make([]float64, band.Width*band.Height)
	band.Values(0, 0, values)
	return values
}

func TestDICOMFloats(t *testing.T) {
	want := make([]float64, nativeWidth*nativeHeight*nativeFrames)
	singles := make([]float32, len(want))
	for i := range want {
		want[i], singles[i] = float64(i-100)/8, float32(i-100)/8
	}
	bytesOf := func(v any) []byte {
		data, _ := binary.Append(nil, binary.LittleEndian, v)
		return data
	}
	for _, file := range [][]byte{
		nativeFile(native{allocated: 32}, fixture.Element(0x7FE0_0008, "OF", bytesOf(singles)), fixture.Element(0x0028_0122, "FL", bytesOf(float32(-2.5)))),
		nativeFile(native{allocated: 64}, fixture.Element(0x7FE0_0009, "OD", bytesOf(want)), fixture.Element(0x0028_0123, "FD", bytesOf(-2.5))),
	} {
		for _, option := range []string{"+ti", "+tb", "+td"} {
			data := fixture.DCMTK(t, file, "dcmconv "+option)
			if got := valuesOfBand(check(t, data, plan.Options{Frame: new(2)}, nil).Bands[0]); !slices.Equal(got, want[len(want)-len(got):]) {
				t.Errorf("%s: got %v", option, got[:4])
			}
			if opened, err := container.Open(onStorage(data), container.Limits{}); err != nil || opened.Empty.Nodata.At(0, 0) != container.Only("-2.5") {
				t.Errorf("%s: the padding is lost: %v", option, err)
			}
		}
	}
}

func TestNativeDICOMThatDisagreesWithItself(t *testing.T) {
	n := native{allocated: 16, stored: 12}
	file, pictures := n.generate()
	pixels := file[bytes.Index(file, []byte("\xE0\x7F\x10\x00OW")):]
	checkFrames(t, nativeFile(n, pixels, frameCount("1")), pictures, "header_mismatch")
	checkFrames(t, nativeFile(n, fixture.Element(0x7FE0_0010, "OW", append(pixels[12:], 1, 2, 3, 4))), pictures, "trailing_bytes")
	refused(t, nativeFile(n, pixels, frameCount("4")), plan.Options{}, fault.Malformed, "too few for 4 frames")
	refused(t, nativeFile(n, pixels, fixture.Numbers(0x0028_0010, "US", 0)), plan.Options{}, fault.Malformed, "Rows")

	shifted, pictures := native{allocated: 16, stored: 10, shift: 4, signed: true}.generate()
	checkFrames(t, shifted, pictures, "header_mismatch")

	file, pictures = n.generate()
	for _, option := range []string{"+ti", "+te", "+tb"} {
		checkFrames(t, fixture.DCMTK(t, file, "dcmconv -F "+option), pictures, "missing_preamble", "missing_syntax")
	}
}

func TestDICOMOfOtherSyntaxesCutShort(t *testing.T) {
	file, pictures := native{allocated: 16, stored: 12}.generate()
	last := plan.Options{Frame: new(nativeFrames - 1)}
	for _, command := range []string{"dcmconv +te", "dcmconv +td", "dcmcrle", "dcmcjpeg +e1"} {
		data := fixture.DCMTK(t, file, command)
		for n := 132; n < len(data)-12; n += 7 {
			if _, err := tryDecode(t, data[:n], last); fault.CodeOf(err) != fault.Truncated {
				t.Fatalf("%s, cut to %d of %d bytes: %v", command, n, len(data), err)
			}
		}
		if command != "dcmconv +td" {
			check(t, data[:len(data)-40], plan.Options{Frame: new(1), Partial: true}, pictures[1].Bands, "partial")
		}
	}
	last.Partial = true
	check(t, file[:len(file)-50], last, blanked(pictures[2], image.Rect(0, nativeHeight-2, nativeWidth, nativeHeight)), "partial")
}

// The tiles are the frames of a file that DCMTK compresses.
func TestDICOMSlideOfOtherSyntaxes(t *testing.T) {
	n := native{allocated: 8, stored: 8, color: true}
	file, tiles := n.generate()
	slide := nativeFile(n, file[bytes.Index(file, []byte("\xE0\x7F\x10\x00OW")):],
		fixture.Numbers(0x0048_0006, "UL", 3*nativeWidth-5), fixture.Numbers(0x0048_0007, "UL", nativeHeight))
	for _, command := range []string{"dcmconv +te", "dcmcrle", "dcmcjpeg +e1"} {
		region := image.Rect(2*nativeWidth, 0, 3*nativeWidth, nativeHeight)
		d := check(t, fixture.DCMTK(t, slide, command), plan.Options{Region: &region}, crop(tiles[2].Bands, image.Rect(0, 0, nativeWidth-5, nativeHeight)))
		if d.info.Frames != 1 || d.info.Tiles != 3 {
			t.Errorf("%s: described as %+v", command, d.info)
		}
	}
}

// pydicomReads writes the values of each sample file that pydicom can decode, in RGB, and prints its path.
const pydicomReads = `
import pathlib, sys, warnings, numpy, pydicom, pydicom.data
from pydicom.pixel_data_handlers.util import convert_color_space
warnings.simplefilter("ignore")
for path in sorted(pathlib.Path(pydicom.data.__file__).parent.glob("*_files/*.dcm")):
    try:
        data = pydicom.dcmread(path)
        values = data.pixel_array
    except Exception:
        continue
    # One file says RGB over a JPEG stream of YCbCr, and pydicom leaves its red as (76, 85, 255).
    if data.PhotometricInterpretation.startswith("YBR_FULL") or path.name == "SC_rgb_jpeg_lossy_gdcm.dcm":
        values = convert_color_space(values, "YBR_FULL", "RGB")
    values.astype("<f8").tofile(pathlib.Path(sys.argv[1]) / path.name)
    print(path)
`

func TestEveryFileThatPydicomDecodes(t *testing.T) {
	folder := t.TempDir()
	paths := strings.Split(strings.TrimSpace(fixture.Pydicom(t, pydicomReads, folder)), "\n")
	if len(paths) < 40 {
		t.Fatalf("pydicom decoded only %v", paths)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			want, err2 := os.ReadFile(filepath.Join(folder, filepath.Base(path)))
			if err != nil || err2 != nil {
				t.Fatal(err, err2)
			}
			var got []float64
			var info container.Info
			for frame := 0; frame < max(info.Frames, 1); frame++ {
				d, err := tryDecode(t, data, plan.Options{Frame: &frame})
				if err != nil {
					t.Fatal(err)
				}
				pixels := make([]float64, len(d.Bands)*d.info.Width*d.info.Height)
				for b, band := range d.Bands {
					for i, v := range valuesOfBand(band) {
						pixels[i*len(d.Bands)+b] = v
					}
				}
				got, info = append(got, pixels...), d.info
			}
			if len(got) != len(want)/8 {
				t.Fatalf("got %d samples, want %d", len(got), len(want)/8)
			}
			peak := 0.0
			for i, v := range got {
				peak = max(peak, math.Abs(v-math.Float64frombits(binary.LittleEndian.Uint64(want[8*i:]))))
			}
			// Decoders of the DCT and of the 9/7 wavelet may round differently, and a colour conversion magnifies that.
			if allowed := map[string]float64{".4.50": 4, ".4.91": 1}[strings.TrimPrefix(info.TransferSyntax, "1.2.840.10008.1.2")]; peak > allowed {
				t.Errorf("a sample differs by %v; the warnings are %v", peak, info.Warnings)
			}
		})
	}
}

func FuzzDICOMOnHost(f *testing.F) {
	small := [][]byte{fixture.Numbers(0x0028_0010, "US", 2), fixture.Numbers(0x0028_0011, "US", 4)}
	color := nativeFile(native{allocated: 8, stored: 8, color: true}, fixture.Element(0x7FE0_0010, "OW", make([]byte, 72)), small...)
	deep := nativeFile(native{allocated: 16, stored: 12}, fixture.Element(0x7FE0_0010, "OW", make([]byte, 48)), append(small,
		fixture.Sequence(0x0028_3010, slices.Concat(fixture.Numbers(0x0028_3002, "US", 2, 0, 16), fixture.Numbers(0x0028_3006, "OW", 1, 9))),
		fixture.Sequence(0x0040_9096, slices.Concat(fixture.Numbers(0x0040_9211, "US", 1), fixture.Element(0x0040_9212, "FD", make([]byte, 16)), fixture.Numbers(0x0040_9216, "US", 0))))...)
	palette := append(slices.Clone(small), photometric("PALETTE COLOR"))
	for c := range uint32(3) {
		palette = append(palette, fixture.Numbers(0x0028_1101+c, "US", 8, 0, 16), fixture.Numbers(0x0028_1221+c, "OW", 0, 2, 7, 900, 1, 2, 300, 2, 2, 0, 0))
	}
	fuzzFiles(f, deep,
		nativeFile(native{allocated: 1, stored: 1}, fixture.Element(0x7FE0_0010, "OW", make([]byte, 4)), palette...),
		nativeFile(native{allocated: 8, stored: 8, color: true}, fixture.Element(0x7FE0_0010, "OW", make([]byte, 48)), append(small, photometric("YBR_FULL_422"))...),
		fixture.DCMTK(f, color, "dcmconv -F +tb"), fixture.DCMTK(f, deep, "dcmconv +td"),
		fixture.DCMTK(f, deep, "dcmcrle"), fixture.DCMTK(f, color, "dcmcjpeg +e1"), fixture.DCMTK(f, color, "dcmcjpeg +eb"))
}
