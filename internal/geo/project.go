package geo

import "math"

// A projection takes longitude and latitude in degrees to a CRS's x and y.
type projection func(longitude, latitude float64) (x, y float64)

const (
	radiansPerDegree = math.Pi / 180
	equatorRadius    = 6378137 // of both ellipsoids
	wgs84Flattening  = 1 / 298.257223563
	grs80Flattening  = 1 / 298.257222101
)

// fromDegrees returns the projection of an EPSG code, or nil. ETRS89 and NAD83 are taken
// for WGS 84, from which they differ by a metre or two.
func fromDegrees(code int) projection {
	switch {
	case code == wgs84, code == 4979, code == 4258, code == 4269:
		return unchanged
	case code == 3857, code == 3785, code == 900913:
		return webMercator
	case 32601 <= code && code <= 32660:
		return utm(code%100, wgs84Flattening, 0)
	case 32701 <= code && code <= 32760:
		return utm(code%100, wgs84Flattening, 10_000_000)
	case 25828 <= code && code <= 25838, 26901 <= code && code <= 26923:
		return utm(code%100, grs80Flattening, 0)
	}
	return nil
}

func unchanged(x, y float64) (float64, float64) { return x, y }

func webMercator(longitude, latitude float64) (x, y float64) {
	if math.Abs(latitude) >= 90 {
		return math.NaN(), math.NaN()
	}
	return equatorRadius * longitude * radiansPerDegree, equatorRadius * math.Asinh(math.Tan(latitude*radiansPerDegree))
}

// utm uses Krüger's series to the fourth order in the third flattening n (IOGP Guidance Note 7-2,
// method 9807). It is good to a millimetre up to farthest from the central meridian, and diverges beyond.
func utm(zone int, flattening, falseNorthing float64) projection {
	const scale, falseEasting, farthest = 0.9996, 500_000, 0.8 // of the radius: some 5000 km
	meridian := float64(6*zone - 183)
	eccentricity := math.Sqrt(flattening * (2 - flattening))
	n := flattening / (2 - flattening)
	n2, n3, n4 := n*n, n*n*n, n*n*n*n
	radius := scale * equatorRadius / (1 + n) * (1 + n2/4 + n4/64)
	terms := [...]float64{
		n/2 - 2*n2/3 + 5*n3/16 + 41*n4/180,
		13*n2/48 - 3*n3/5 + 557*n4/1440,
		61*n3/240 - 103*n4/140,
		49561 * n4 / 161280,
	}
	return func(longitude, latitude float64) (x, y float64) {
		sin, cos := math.Sincos((longitude - meridian) * radiansPerDegree)
		phi := latitude * radiansPerDegree
		conformalTan := math.Sinh(math.Asinh(math.Tan(phi)) - eccentricity*math.Atanh(eccentricity*math.Sin(phi)))
		xi, eta := math.Atan2(conformalTan, cos), math.Asinh(sin/math.Hypot(conformalTan, cos))
		if math.Abs(latitude) > 90 || math.Abs(eta) > farthest || cos < 0 {
			return math.NaN(), math.NaN()
		}
		x, y = eta, xi
		for i, term := range terms {
			k := float64(2*i + 2)
			x += term * math.Cos(k*xi) * math.Sinh(k*eta)
			y += term * math.Sin(k*xi) * math.Cosh(k*eta)
		}
		return falseEasting + radius*x, falseNorthing + radius*y
	}
}
