package block

import (
	"math/rand/v2"
	"testing"
)

// cutSegments shares data out among the segments that a coding implies.
func cutSegments(c Coding, data []byte) (segments [][]byte) {
	for pass := 0; pass < int(c.Passes); {
		end := min(pass+SegmentPasses(c.Style, pass), int(c.Passes))
		segments = append(segments, data[len(data)*pass/int(c.Passes):len(data)*end/int(c.Passes)])
		pass = end
	}
	return segments
}

// agreeOnClassic relies on any bytes being a valid block, segmentation symbols aside.
func agreeOnClassic(t *testing.T, d *Decoder, c Coding, data []byte) Status {
	t.Helper()
	segments := cutSegments(c, data)
	want, wantStatus := decodeReferenceClassic(c, segments)
	got, status := decodeGuarded(t, d, c, segments...)
	if status != wantStatus {
		t.Fatalf("%+v: %v, want: %v", c, status, wantStatus)
	}
	sameValues(t, c, got, want)
	return status
}

func classicCoding(width, height uint16, orientation, style, passes, spare uint8) Coding {
	c := Coding{Coder: Classic, Width: width, Height: height, Orientation: Orientation(orientation % 4), Style: Style(style % 64)}
	c.Passes, c.Skipped = 1+passes%(3*MaxBits-2), spare/16
	c.Planes = c.Skipped + min(uint8(classicPlanes(&c))+spare%4, MaxBits)
	return c
}

func TestClassicAgreesWithTheTextbook(t *testing.T) {
	r, d := rand.New(rand.NewPCG(1, 1)), new(Decoder)
	for i := range 600 {
		width, height := randomSize(r)
		passes := r.IntN(22)
		if int(width)*int(height) < 300 {
			passes = r.IntN(256)
		}
		c := classicCoding(width, height, uint8(r.Uint32()), uint8(i)&^uint8(SegmentationSymbols), uint8(passes), uint8(r.Uint32()))
		agreeOnClassic(t, d, c, randomBytes(r, r.IntN(2+int(width)*int(height)*int(c.Passes)/8)))
	}
}

func TestSegmentationSymbols(t *testing.T) {
	r, d := rand.New(rand.NewPCG(2, 1)), new(Decoder)
	seen := map[Status]int{}
	for i := range 3000 {
		c := classicCoding(9, 6, 0, uint8(i)|uint8(SegmentationSymbols), uint8(r.IntN(6)), 0)
		seen[agreeOnClassic(t, d, c, randomBytes(r, r.IntN(30)))]++
	}
	if seen[OK] == 0 || seen[BadSegmentationSymbol] == 0 {
		t.Errorf("want both outcomes, got %v", seen)
	}
}

// The test sequence of the MQ coder (T.88 H.2), all in one context.
func TestMQTestSequence(t *testing.T) {
	const coded = "\x84\xC7\x3B\xFC\xE1\xA1\x43\x04\x02\x20\x00\x00\x41\x0D\xBB\x86\xF4\x31\x7F\xFF\x88\xFF\x37\x47\x1A\xDB\x6A\xDF\xFF\xAC"
	const plain = "\x00\x02\x00\x51\x00\x00\x00\xC0\x03\x52\x87\x2A\xAA\xAA\xAA\xAA\x82\xC0\x20\x00\xFC\xD7\x9E\xF6\xBF\x7F\xED\x90\x4F\x46\xA3\xBF"
	var m mqDecoder
	m.start([]byte(coded))
	context := contextOf(0, 0)
	for i := range 8 * len(plain) {
		if got, want := m.decode(&context), uint64(plain[i/8]>>(7-i%8)&1); got != want {
			t.Fatalf("decision %d is %d", i, got)
		}
	}
}

// A carry after 0xFF decides differently if it is added early, though only in rare damaged streams.
func TestMQAddsCarriesOnTime(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 1))
	for range 2000 {
		data := randomBytes(r, 40)
		var want referenceMQ
		var got mqDecoder
		want.start(data, false)
		got.start(data)
		context := contextOf(0, 0)
		for i := range 400 {
			if int(got.decode(&context)) != want.decode(0) || uint32(got.c>>48) != want.c>>16 {
				t.Fatalf("% X: the decoders part at decision %d", data, i)
			}
		}
	}
}

func TestSegmentPasses(t *testing.T) {
	for pass, want := range []int{10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 2, 1, 1, 2, 1, 1} {
		if got := SegmentPasses(Bypass, pass); got != want {
			t.Errorf("bypass, pass %d: got %d, want %d", pass, got, want)
		}
		if got := SegmentPasses(Bypass|TerminateAll, pass); got != 1 {
			t.Errorf("terminated, pass %d: got %d, want 1", pass, got)
		}
	}
}

func FuzzClassic(f *testing.F) {
	r := rand.New(rand.NewPCG(4, 1))
	for i := range uint8(9) {
		f.Add(uint16(i), uint16(i), uint16(i/2), i, 7*i, 3*i, i, randomBytes(r, 300))
	}
	d := new(Decoder)
	f.Fuzz(func(t *testing.T, shape, width, height uint16, orientation, style, passes, spare uint8, data []byte) {
		width, height = legalSize(shape, width, height)
		agreeOnClassic(t, d, classicCoding(width, height, orientation, style, passes, spare), data)
	})
}
