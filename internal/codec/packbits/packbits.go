// Package packbits undoes the run-length coding of TIFF 6.0 section 9, which DICOM's RLE shares.
package packbits

// Decode fills dst from coded until either ends, and returns how many bytes it gave.
func Decode(dst, coded []byte) (n int) {
	for len(coded) >= 2 && n < len(dst) {
		switch header := int(int8(coded[0])); {
		case header >= 0:
			literal := coded[1:min(2+header, len(coded))]
			n += copy(dst[n:], literal)
			coded = coded[1+len(literal):]
		case header == -128: // no operation
			coded = coded[1:]
		default:
			for end := min(n+1-header, len(dst)); n < end; n++ {
				dst[n] = coded[1]
			}
			coded = coded[2:]
		}
	}
	return n
}
