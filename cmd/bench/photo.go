package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	_ "image/jpeg"
	_ "image/png"
	"math"
	"math/rand/v2"
	"os"

	_ "github.com/subband-dev/subband/jpeg2000"
)

// readPhoto reads a JPEG, PNG or JPEG 2000 file, or paints a picture if none is named.
func readPhoto(path string) (*image.RGBA, error) {
	if path == "" {
		return deadLeaves(), nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s must be a JPEG, PNG or JPEG 2000 file: %w", path, err)
	}
	photo := image.NewRGBA(image.Rectangle{Max: decoded.Bounds().Size()})
	draw.Draw(photo, photo.Rect, decoded, decoded.Bounds().Min, draw.Src)
	return photo, nil
}

// deadLeaves paints discs over each other, with radii of density 1/r³. Like a photograph, the
// picture then has as many edges at every scale.
func deadLeaves() *image.RGBA {
	const side, leaves, smallest, largest = 1024, 120_000, 2.0, 300.0
	random, photo := rand.New(rand.NewPCG(1, 2)), image.NewRGBA(image.Rect(0, 0, side, side))
	for range leaves {
		radius := min(smallest/math.Sqrt(1-random.Float64()), largest)
		centre, light := image.Pt(random.IntN(side), random.IntN(side)), 50+150*random.Float64()
		tint := func() uint8 { return uint8(light + 40*(random.Float64()-0.5)) }
		leaf, reach := color.RGBA{tint(), tint(), tint(), 255}, image.Pt(int(radius), int(radius))
		box := image.Rectangle{centre.Sub(reach), centre.Add(reach)}.Intersect(photo.Rect)
		for y := box.Min.Y; y < box.Max.Y; y++ {
			for x := box.Min.X; x < box.Max.X; x++ {
				if math.Hypot(float64(x-centre.X), float64(y-centre.Y)) < radius {
					photo.SetRGBA(x, y, leaf)
				}
			}
		}
	}
	return photo
}
