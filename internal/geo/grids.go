package geo

import geodesy "github.com/wroge/wgs84"

// The parameters in this file come from the EPSG dataset v10.076.

// grs80 stands for the datums that lie within a metre or two of WGS 84, and are taken for it.
var grs80 = geodesy.Datum{Spheroid: geodesy.GRS80{}}

// The older datums take a Helmert transformation, in the position vector convention.
var (
	amersfoort = onBessel(565.4171, 50.3319, 465.5524, -0.398957, 0.343988, -1.877402, 4.0725)                 // EPSG:4833
	ch1903     = onBessel(674.374, 15.056, 405.346, 0, 0, 0, 0)                                                // EPSG:1676
	bd72       = geodesy.Helmert(6378388, 297, -106.8686, 52.2978, -103.7239, 0.3366, -0.457, 1.8422, -1.2747) // EPSG:15929

	// EPSG:1777 is up to 3.2 m from the official BeTA2007 grid. These translations, fitted to that grid, bring it within 2.4 m.
	dhdn = onBessel(594.0, 73.5, 413.9, 0.202, 0.045, -2.455, 6.7)
)

func onBessel(x, y, z, rx, ry, rz, ppm float64) geodesy.Datum {
	return geodesy.Helmert(geodesy.Bessel{}.A(), geodesy.Bessel{}.Fi(), x, y, z, rx, ry, rz, ppm)
}

func degrees(whole, minutes, seconds float64) float64 { return whole + minutes/60 + seconds/3600 }

// isLonLat reports whether a CRS is longitude and latitude on WGS 84, or on a datum that is taken for it.
func isLonLat(code int) bool {
	switch code {
	case wgs84, 4979, 4258, 4171, 4269, 6318, 4674, 4283, 7844, 6668:
		return true
	}
	return false
}

// fromDegrees returns the projection of an EPSG code, or nil.
func fromDegrees(code int) projection {
	switch {
	case isLonLat(code):
		return unchanged
	case code == 3857, code == 3785, code == 900913:
		return webMercator
	}
	if project := utm(code); project != nil {
		return project
	}
	return nationalGrid(code)
}

// utmRuns lists UTM's CRSs. Codes from first to last have the zones from zone on. Southern zones are negative.
var utmRuns = []struct{ first, last, zone int }{
	{32601, 32660, 1}, {32701, 32760, -1}, // WGS 84
	{25828, 25838, 28}, {3040, 3049, 28}, {3006, 3006, 33}, {3067, 3067, 35}, // ETRS89, with Sweden's and Finland's grids
	{26901, 26923, 1}, {3708, 3726, 1}, {6330, 6348, 1}, // NAD83, NAD83(NSRS2007), NAD83(2011)
	{31965, 31976, 11}, {31977, 31985, -17}, // SIRGAS 2000
	{28348, 28358, -48}, {7846, 7859, -46}, // GDA94, GDA2020
	{6688, 6692, 51}, // JGD2011
}

func utm(code int) projection {
	datum := grs80
	if code > 32600 {
		datum = geodesy.WGS84()
	}
	for _, run := range utmRuns {
		if code < run.first || code > run.last {
			continue
		}
		zone, northing := code-run.first+run.zone, 0.0
		if run.zone < 0 {
			zone, northing = code-run.first-run.zone, 10_000_000
		}
		return transverseMercator(datum, origin{float64(6*zone - 183), 0, 500_000, northing}, 0.9996)
	}
	return nil
}

func nationalGrid(code int) projection {
	switch code {
	case 3035: // Europe
		return lambertAzimuthal(grs80, origin{10, 52, 4_321_000, 3_210_000})
	case 3034:
		return lambertConic(grs80, origin{10, 52, 4_000_000, 2_800_000}, 35, 65)
	case 31287: // Austria
		return lambertConic(geodesy.MGI(), origin{degrees(13, 20, 0), 47.5, 400_000, 400_000}, 49, 46)
	case 3416:
		return lambertConic(grs80, origin{degrees(13, 20, 0), 47.5, 400_000, 400_000}, 49, 46)
	case 31370: // Belgium
		return lambertConic(bd72, origin{degrees(4, 22, 2.952), 90, 150_000.013, 5_400_088.438}, degrees(51, 10, 0.00204), degrees(49, 50, 0.00204))
	case 3812:
		return lambertConic(grs80, origin{degrees(4, 21, 33.177), degrees(50, 47, 52.134), 649_328, 665_262}, degrees(49, 50, 0), degrees(51, 10, 0))
	case 2154: // France
		return lambertConic(grs80, origin{3, 46.5, 700_000, 6_600_000}, 49, 44)
	case 3942, 3943, 3944, 3945, 3946, 3947, 3948, 3949, 3950:
		latitude := float64(code - 3900)
		return lambertConic(grs80, origin{3, latitude, 1_700_000, (latitude-41)*1_000_000 + 200_000}, latitude-0.75, latitude+0.75)
	case 31466, 31467, 31468, 31469: // Germany
		zone := float64(code - 31464)
		return transverseMercator(dhdn, origin{3 * zone, 0, zone*1_000_000 + 500_000, 0}, 1)
	case 27700: // Great Britain
		return transverseMercator(geodesy.OSGB36(), origin{-2, 49, 400_000, -100_000}, 0.9996012717)
	case 2157: // Ireland
		return transverseMercator(grs80, origin{-8, 53.5, 600_000, 750_000}, 0.99982)
	case 28992: // the Netherlands
		return obliqueStereographic(amersfoort, origin{degrees(5, 23, 15.5), degrees(52, 9, 22.178), 155_000, 463_000}, 0.9999079)
	case 2180: // Poland
		return transverseMercator(grs80, origin{19, 0, 500_000, -5_300_000}, 0.9993)
	case 3763: // Portugal
		return transverseMercator(grs80, origin{-degrees(8, 7, 59.19), degrees(39, 40, 5.73), 0, 0}, 1)
	case 2056: // Switzerland
		return swissMercator(ch1903, origin{degrees(7, 26, 22.5), degrees(46, 57, 8.66), 2_600_000, 1_200_000})
	case 21781:
		return swissMercator(ch1903, origin{degrees(7, 26, 22.5), degrees(46, 57, 8.66), 600_000, 200_000})
	case 5070, 6350: // the conterminous United States
		return albers(grs80, origin{-96, 23, 0, 0}, 29.5, 45.5)
	case 3310: // California
		return albers(grs80, origin{-120, 0, 0, -4_000_000}, 34, 40.5)
	case 3978: // Canada
		return lambertConic(grs80, origin{-95, 49, 0, 0}, 49, 77)
	case 3005: // British Columbia
		return albers(grs80, origin{-126, 45, 1_000_000, 0}, 50, 58.5)
	case 3577: // Australia
		return albers(grs80, origin{132, 0, 0, 0}, -18, -36)
	case 2193: // New Zealand
		return transverseMercator(grs80, origin{173, 0, 1_600_000, 10_000_000}, 0.9996)
	}
	return nil
}
