//go:build !purego

package block

// quadRowJob holds the arguments of codeQuadsAVX2.
type quadRowJob struct {
	top, bottom  *int32
	above, below *[2][maxQuads + 2]uint32
	codewords    *uint16
	width        int
	drop         [2]uint64 // a shift's count is a whole 128-bit operand
	firstRow     bool
}

// vectorCode is code, with one field for each column. So no U may exceed half of maxFieldBits.
func (r *quadRow) vectorCode(top, bottom []int32) []field {
	job := quadRowJob{
		top: &top[:r.width][0], bottom: &bottom[:r.width][0],
		above: &r.exponents[r.number&1], below: &r.exponents[^r.number&1], codewords: &quadCodewords[min(r.number, 1)][0],
		width: len(r.rows[0][:r.width]), drop: [2]uint64{uint64(r.drop)}, firstRow: r.number == 0,
	}
	codeQuadsAVX2(r, &job)
	return r.fields[:r.width]
}

// vectorPutFields is putFields for an even count. The kernel moves on by at most seven bytes a field.
func (s *bitStream) vectorPutFields(w bitWriter, fields []field) bitWriter {
	if w.position/8+7*uint(len(fields))+8 > uint(len(s.bytes)) {
		return s.putFields(w, fields)
	}
	putFieldsBMI2(&s.bytes[0], fields, &w)
	return w
}

//go:noescape
func codeQuadsAVX2(r *quadRow, job *quadRowJob)

//go:noescape
func putFieldsBMI2(out *byte, fields []field, w *bitWriter)
