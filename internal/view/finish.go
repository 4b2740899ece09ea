package view

import (
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/view/window"
)

// finish takes the scaled region, in 8 bits, through rotation and quality to what the format holds.
func (r Request) finish(img *raster.Image) *raster.Image {
	colors, alpha := img.Bands, []raster.Band(nil)
	if img.Alpha {
		colors, alpha = colors[:len(colors)-1], colors[len(colors)-1:]
	}
	if img.Premultiplied {
		combine(colors, alpha[0], func(v, a int) int { return min((255*v+a/2)/max(a, 1), 255) })
	}
	if img.Lab != nil {
		window.LabToRGB(colors, img.Lab)
	}
	if img.Space == raster.CMYK {
		combine(colors[:3], colors[3], func(ink, black int) int { return ((255-ink)*(255-black) + 127) / 255 })
		colors = colors[:3]
	}
	if img.Alpha && !r.keepsAlpha() {
		combine(colors, alpha[0], func(v, a int) int { return (v*a + 255*(255-a) + 127) / 255 })
		alpha = nil
	}
	colors = withQuality(colors, r.Quality)

	// The encoder leaves out a profile that is for other channels than these.
	out := &raster.Image{Meaning: raster.Meaning{Space: raster.RGB, ICC: img.ICC, Alpha: alpha != nil}}
	if len(colors) == 1 {
		out.Space = raster.Gray
	}
	for _, bands := range [][]raster.Band{colors, alpha} {
		for _, band := range bands {
			out.Bands = append(out.Bands, orient(band, r.Mirror, r.Turns))
		}
	}
	return out
}

func (r Request) keepsAlpha() bool { return r.Format != export.JPEG && r.Quality != Bitonal }

// combine replaces each sample of the bands with f of it and other's.
func combine(bands []raster.Band, other raster.Band, f func(v, other int) int) {
	for _, band := range bands {
		for i, v := range band.Data {
			band.Data[i] = byte(f(int(v), int(other.Data[i])))
		}
	}
}

func withQuality(colors []raster.Band, quality Quality) []raster.Band {
	if quality == Color {
		return colors
	}
	gray := colors[0].Data
	if len(colors) == 3 {
		for i, red := range gray { // BT.601 luma
			gray[i] = byte((299*int(red) + 587*int(colors[1].Data[i]) + 114*int(colors[2].Data[i]) + 500) / 1000)
		}
	}
	if quality == Bitonal {
		for i, v := range gray {
			gray[i] = v / 128 * 255
		}
	}
	return colors[:1]
}

// orient mirrors a band, and then turns it clockwise by quarters.
func orient(band raster.Band, mirror bool, turns int) raster.Band {
	if !mirror && turns == 0 {
		return band
	}
	// The result's sample (x, y) is the band's at start + x*right + y*down.
	width, height, start, right, down := band.Width, band.Height, 0, 1, band.Width
	if mirror {
		start, right = width-1, -1
	}
	for range turns {
		width, height, start, right, down = height, width, start+(height-1)*down, -down, right
	}
	out := raster.NewBand(band.Format, width, height)
	for y := range height {
		row := out.Bytes(0, y, width)
		for x := range row {
			row[x] = band.Data[start+x*right+y*down]
		}
	}
	return out
}
