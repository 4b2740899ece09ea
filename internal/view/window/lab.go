package window

import (
	"math"
	"sync"

	"github.com/subband-dev/subband/internal/raster"
)

// LabToRGB converts the shades of L*, a* and b*, each over its format's whole range, to sRGB in place.
// White stays white, whatever the illuminant.
func LabToRGB(bands []raster.Band, lab *raster.Lab) {
	// CIE 15: the cube roots of X, Y and Z, relative to white, are sums of these.
	var terms [3][256]float64
	for shade := range 256 {
		value := func(c int) float64 { return lab.Ends[c][0] + (lab.Ends[c][1]-lab.Ends[c][0])*float64(shade)/255 }
		terms[0][shade], terms[1][shade], terms[2][shade] = (value(0)+16)/116, value(1)/500, -value(2)/200
	}
	shades := encodedShades()
	for i, lightness := range bands[0].Data {
		root := terms[0][lightness]
		x, y, z := cube(root+terms[1][bands[1].Data[i]]), cube(root), cube(root+terms[2][bands[2].Data[i]])
		for c, row := range relativeXYZToRGB {
			bands[c].Data[i] = shades[int(min(max(row[0]*x+row[1]*y+row[2]*z, 0), 1)*linearSteps+0.5)]
		}
	}
}

// cube inverts CIELab's cube root, which is a straight line near black.
func cube(root float64) float64 {
	const knee = 6.0 / 29
	if root > knee {
		return root * root * root
	}
	return 3 * knee * knee * (root - 4.0/29)
}

// relativeXYZToRGB is sRGB's matrix, adapted to D50 by Bradford's method, with the white point folded in.
var relativeXYZToRGB = [3][3]float64{
	{3.1338561 * 0.96422, -1.6168667, -0.4906146 * 0.82521},
	{-0.9787684 * 0.96422, 1.9161415, 0.0334540 * 0.82521},
	{0.0719453 * 0.96422, -0.2289914, 1.4052427 * 0.82521},
}

const linearSteps = 1 << 13

// encodedShades is sRGB's transfer function (IEC 61966-2-1).
var encodedShades = sync.OnceValue(func() (shades *[linearSteps + 1]byte) {
	shades = new([linearSteps + 1]byte)
	for i := range shades {
		linear := float64(i) / linearSteps
		encoded := 12.92 * linear
		if linear > 0.0031308 {
			encoded = 1.055*math.Pow(linear, 1/2.4) - 0.055
		}
		shades[i] = byte(255*encoded + 0.5)
	}
	return shades
})
