// Sample paints the dashboard's sample, an invented group of islands as a 12-bit sensor might see
// them, into a PPM file of 16-bit samples. docs/dashboard.md has the command that compresses it.
package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
)

const width, height = 1536, 1024

func main() {
	file := fmt.Appendf(nil, "P6\n%d %d\n65535\n", width, height)
	for y := range height {
		for x := range width {
			for _, value := range paint(float64(x)/height, float64(y)/height) {
				file = binary.BigEndian.AppendUint16(file, uint16(min(max(value, 0), 4095)))
			}
		}
	}
	if _, err := os.Stdout.Write(file); err != nil {
		log.Fatal(err)
	}
}

type colour [3]float64

// blend goes from a to b as v goes from low to high.
func blend(a, b colour, v, low, high float64) colour {
	t := smooth(min(max((v-low)/(high-low), 0), 1))
	return colour{mix(a[0], b[0], t), mix(a[1], b[1], t), mix(a[2], b[2], t)}
}

func paint(x, y float64) colour {
	const pixel = 1.0 / height
	h := elevation(x, y)
	sea := blend(colour{260, 620, 1050}, colour{420, 1350, 1650}, h, -0.22, -0.03)
	sea = blend(sea, colour{1150, 2050, 2000}, h, -0.05, 0)

	land := blend(colour{620, 1200, 600}, colour{1400, 1650, 850}, terrain(5*x+40, 5*y, 6), -0.15, 0.25)
	land = blend(colour{2500, 2350, 1750}, land, h, 0.004, 0.022)
	land = blend(land, colour{1750, 1550, 1250}, h, 0.13, 0.26)
	land = blend(land, colour{2750, 2750, 2800}, h, 0.33, 0.38)
	slope := (h - elevation(x-pixel, y-pixel)) / pixel
	for i := range land {
		land[i] *= 1 + 0.4*math.Tanh(slope/7)*min(max(h*25, 0), 1)
	}
	return blend(sea, land, h, -0.002, 0.002)
}

// elevation is 0 at the shore, and falls away from the middle of the picture.
func elevation(x, y float64) float64 {
	return 0.75*terrain(3.2*x+7, 3.2*y+3, 8) + 0.2 - 0.62*math.Hypot((x-0.75)/1.5, y-0.5)
}

// terrain sums noise at ever finer scales. Each is turned, to hide the lattice.
func terrain(x, y float64, octaves int) (sum float64) {
	for weight := 0.5; octaves > 0; octaves, weight = octaves-1, weight*0.49 {
		sum += weight * noise(x, y)
		x, y = 1.6*x+1.2*y, 1.6*y-1.2*x
	}
	return sum
}

// noise is Perlin's gradient noise.
func noise(x, y float64) float64 {
	left, top := math.Floor(x), math.Floor(y)
	corner := func(i, j float64) float64 {
		angle := float64(rand.NewPCG(uint64(int64(left+i)), uint64(int64(top+j))).Uint64() % 6283)
		return math.Cos(angle/1000)*(x-left-i) + math.Sin(angle/1000)*(y-top-j)
	}
	across, down := smooth(x-left), smooth(y-top)
	return 1.4 * mix(mix(corner(0, 0), corner(1, 0), across), mix(corner(0, 1), corner(1, 1), across), down)
}

func smooth(t float64) float64 { return t * t * (3 - 2*t) }

func mix(a, b, t float64) float64 { return a + (b-a)*t }
