package geo

import (
	"math"

	geodesy "github.com/wroge/wgs84"
)

// A projection takes longitude and latitude in degrees to a CRS's x and y. It gives NaN for a point that has no place there.
type projection func(longitude, latitude float64) (x, y float64)

const radiansPerDegree = math.Pi / 180

func unchanged(x, y float64) (float64, float64) { return x, y }

// webMercator puts the poles, which lie at infinity, just short of it, so that a polygon may reach them.
func webMercator(longitude, latitude float64) (x, y float64) {
	const last = 89.999999
	if math.Abs(latitude) > 90 {
		return math.NaN(), math.NaN()
	}
	phi := min(max(latitude, -last), last) * radiansPerDegree
	return geodesy.A * longitude * radiansPerDegree, geodesy.A * math.Asinh(math.Tan(phi))
}

// origin is a point in degrees, and the easting and northing that a projection gives it.
type origin struct{ longitude, latitude, x, y float64 }

// fromWGS84 moves points to the datum, and then projects them. Only the half of the Earth around
// the central meridian has a place: the other half holds the cut, across which an edge would span the whole map.
func fromWGS84(datum geodesy.Datum, o origin, project projection) projection {
	shift := geodesy.LonLat().To(datum.LonLat())
	return func(longitude, latitude float64) (x, y float64) {
		east := math.Remainder(longitude-o.longitude, 360)
		if math.Abs(east) > 90 || math.Abs(latitude) > 90 {
			return math.NaN(), math.NaN()
		}
		if datum.Transformation == nil {
			return project(o.longitude+east, latitude)
		}
		longitude, latitude, _ = shift(longitude, latitude, 0)
		return project(longitude, latitude)
	}
}

func fromLibrary(crs geodesy.ProjectedReferenceSystem, o origin) projection {
	var spheroid geodesy.Spheroid = crs.Datum
	return fromWGS84(crs.Datum, o, func(longitude, latitude float64) (x, y float64) {
		return crs.Projection.FromLonLat(longitude, latitude, spheroid)
	})
}

func lambertConic(datum geodesy.Datum, o origin, parallel1, parallel2 float64) projection {
	return fromLibrary(datum.LambertConformalConic2SP(o.longitude, o.latitude, parallel1, parallel2, o.x, o.y), o)
}

func albers(datum geodesy.Datum, o origin, parallel1, parallel2 float64) projection {
	return fromLibrary(datum.AlbersEqualAreaConic(o.longitude, o.latitude, parallel1, parallel2, o.x, o.y), o)
}

func lambertAzimuthal(datum geodesy.Datum, o origin) projection {
	return fromLibrary(datum.LambertAzimuthalEqualArea(o.longitude, o.latitude, o.x, o.y), o)
}

// The library lacks the oblique projections below, and its transverse Mercator holds only near the central meridian.
// Their formulas are those of IOGP Guidance Note 7-2.

func eccentricityOf(datum geodesy.Datum) float64 {
	flattening := 1 / datum.Fi()
	return math.Sqrt(flattening * (2 - flattening))
}

func isometricLatitude(latitude, eccentricity float64) float64 {
	phi := latitude * radiansPerDegree
	return math.Asinh(math.Tan(phi)) - eccentricity*math.Atanh(eccentricity*math.Sin(phi))
}

// transverseMercator uses Krüger's series to the fourth order in the third flattening n (method 9807).
// It is good to a millimetre up to farthest from the central meridian, and diverges beyond.
func transverseMercator(datum geodesy.Datum, o origin, scale float64) projection {
	const farthest = 0.8 // of the radius: some 5000 km
	eccentricity, n := eccentricityOf(datum), 1/(2*datum.Fi()-1)
	n2, n3, n4 := n*n, n*n*n, n*n*n*n
	radius := scale * datum.A() / (1 + n) * (1 + n2/4 + n4/64)
	terms := [...]float64{
		n/2 - 2*n2/3 + 5*n3/16 + 41*n4/180,
		13*n2/48 - 3*n3/5 + 557*n4/1440,
		61*n3/240 - 103*n4/140,
		49561 * n4 / 161280,
	}
	inRadii := func(longitude, latitude float64) (x, y float64) {
		sin, cos := math.Sincos((longitude - o.longitude) * radiansPerDegree)
		conformalTan := math.Sinh(isometricLatitude(latitude, eccentricity))
		xi, eta := math.Atan2(conformalTan, cos), math.Asinh(sin/math.Hypot(conformalTan, cos))
		if math.Abs(eta) > farthest {
			return math.NaN(), math.NaN()
		}
		// The series is a sum of sin(2k(xi + i eta)), and each follows from the two before it.
		sinXi, cosXi := math.Sincos(2 * xi)
		sinhEta, coshEta := math.Sinh(2*eta), math.Cosh(2*eta)
		twiceCos := 2 * complex(cosXi*coshEta, -sinXi*sinhEta)
		sum, previous, sine := complex(xi, eta), 0i, complex(sinXi*coshEta, cosXi*sinhEta)
		for _, term := range terms {
			sum += complex(term, 0) * sine
			previous, sine = sine, twiceCos*sine-previous
		}
		return imag(sum), real(sum)
	}
	_, originY := inRadii(o.longitude, o.latitude)
	return fromWGS84(datum, o, func(longitude, latitude float64) (x, y float64) {
		x, y = inRadii(longitude, latitude)
		return o.x + radius*x, o.y + radius*(y-originY)
	})
}

// oblique maps the ellipsoid to Gauss's conformal sphere at the origin. From a point's direction there,
// a unit vector whose up is the origin, flatten gives its place in radii.
func oblique(datum geodesy.Datum, o origin, scale float64, flatten func(east, north, up float64) (x, y float64)) projection {
	e := eccentricityOf(datum)
	sin, cos := math.Sincos(o.latitude * radiansPerDegree)
	radius := scale * datum.A() * math.Sqrt(1-e*e) / (1 - e*e*sin*sin)
	n := math.Sqrt(1 + e*e*math.Pow(cos, 4)/(1-e*e))
	sinOrigin := sin / n
	cosOrigin := math.Sqrt(1 - sinOrigin*sinOrigin)
	offset := math.Atanh(sinOrigin) - n*isometricLatitude(o.latitude, e)
	return fromWGS84(datum, o, func(longitude, latitude float64) (x, y float64) {
		isometric := n*isometricLatitude(latitude, e) + offset
		sinLat, cosLat := math.Tanh(isometric), 1/math.Cosh(isometric)
		sinLon, cosLon := math.Sincos(n * (longitude - o.longitude) * radiansPerDegree)
		x, y = flatten(cosLat*sinLon, cosOrigin*sinLat-sinOrigin*cosLat*cosLon, sinOrigin*sinLat+cosOrigin*cosLat*cosLon)
		return o.x + radius*x, o.y + radius*y
	})
}

// obliqueStereographic is method 9809.
func obliqueStereographic(datum geodesy.Datum, o origin, scale float64) projection {
	return oblique(datum, o, scale, func(east, north, up float64) (x, y float64) { return 2 * east / (1 + up), 2 * north / (1 + up) })
}

// swissMercator is method 9815 with a central line that runs due east.
func swissMercator(datum geodesy.Datum, o origin) projection {
	return oblique(datum, o, 1, func(east, north, up float64) (x, y float64) { return math.Atan2(east, up), math.Atanh(north) })
}
