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

// utmRuns lists UTM's CRSs on WGS 84 and on the datums that lie within a metre or two of it, which are taken for it.
// Codes from first to last have the zones from zone on. Southern zones are negative.
var utmRuns = []struct{ first, last, zone int }{
	{32601, 32660, 1}, {32701, 32760, -1}, // WGS 84
	{25828, 25838, 28}, {3040, 3049, 28}, // ETRS89
	{26901, 26923, 1}, {3708, 3726, 1}, {6330, 6348, 1}, // NAD83, NAD83(NSRS2007), NAD83(2011)
	{31965, 31976, 11}, {31977, 31985, -17}, // SIRGAS 2000
	{28348, 28358, -48}, {7846, 7859, -46}, // GDA94, GDA2020
	{6688, 6692, 51}, // JGD2011
}

// fromDegrees returns the projection of an EPSG code, or nil.
func fromDegrees(code int) projection {
	switch code {
	case wgs84, 4979, 4258, 4269, 6318, 4674, 4283, 7844, 6668: // the same datums
		return unchanged
	case 3857, 3785, 900913:
		return webMercator
	}
	flattening := grs80Flattening
	if code > 32600 {
		flattening = wgs84Flattening
	}
	for _, run := range utmRuns {
		switch {
		case code < run.first || code > run.last:
		case run.zone < 0:
			return utm(code-run.first-run.zone, flattening, 10_000_000)
		default:
			return utm(code-run.first+run.zone, flattening, 0)
		}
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
