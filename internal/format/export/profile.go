package export

import (
	"encoding/binary"

	"github.com/subband-dev/subband/internal/raster"
)

const profileHeaderBytes = 128

// profile returns img's ICC profile if that describes the colour space with the given signature
// (ICC.1 section 7.2.6). Readers reject a file whose profile is for other channels.
func profile(img *raster.Image, signature string) []byte {
	if len(img.ICC) < profileHeaderBytes || string(img.ICC[16:20]) != signature || hasFalsePrimaries(img.ICC) {
		return nil
	}
	return img.ICC
}

// grayOrRGBProfile serves the formats in which the number of bands decides the colour space.
func grayOrRGBProfile(img *raster.Image) []byte {
	if len(img.Bands) < 3 {
		return profile(img, "GRAY")
	}
	return profile(img, "RGB ")
}

// hasFalsePrimaries reports whether a profile has red, green and blue columns that do not add up to anything like white.
// Early JPEG 2000 encoders wrote such placeholders. A browser applies them, and shows one flat colour.
func hasFalsePrimaries(icc []byte) bool {
	var white [3]float64
	for _, signature := range [...]string{"rXYZ", "gXYZ", "bXYZ"} {
		const typeBytes = 8
		column := profileTag(icc, signature)
		if len(column) < typeBytes+12 {
			return false
		}
		for i := range white {
			white[i] += float64(int32(binary.BigEndian.Uint32(column[typeBytes+4*i:]))) / (1 << 16)
		}
	}
	// The sum should be D50, which is (0.96, 1, 0.82). Scanners and cameras stray far from that, and are still right.
	return min(white[0], white[1], white[2]) < 0.1 || max(white[0], white[1], white[2]) > 10
}

// profileTag returns the data of a tag, or nil (ICC.1 section 7.3).
func profileTag(icc []byte, signature string) []byte {
	const entryBytes = 12
	number := func(at int) int { return int(binary.BigEndian.Uint32(icc[at:])) }
	for i, at := 0, profileHeaderBytes+4; at+entryBytes <= len(icc) && i < number(profileHeaderBytes); i, at = i+1, at+entryBytes {
		if offset, size := number(at+4), number(at+8); string(icc[at:at+4]) == signature && offset+size <= len(icc) {
			return icc[offset:][:size]
		}
	}
	return nil
}
