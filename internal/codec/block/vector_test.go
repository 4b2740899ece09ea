//go:build unix

package block

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"unsafe"
)

// fence is memory between two pages that fault, so that it shows stray reads as well as writes.
type fence []byte

func newFence(t testing.TB, size int) fence {
	page := syscall.Getpagesize()
	size = (size + page - 1) / page * page
	all, err := syscall.Mmap(-1, 0, size+2*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { _ = syscall.Munmap(all) })
		err = syscall.Mprotect(all[page:page+size], syscall.PROT_READ|syscall.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all[page : page+size : page+size]
}

// against copies values to one end of a fence.
func against[T byte | int32](f fence, values []T, atEnd bool) []T {
	all := unsafe.Slice((*T)(unsafe.Pointer(&f[0])), len(f)/int(unsafe.Sizeof(T(0))))
	if atEnd {
		all = all[len(all)-len(values):]
	}
	copy(all, values)
	return all[:len(values):len(values)]
}

// twins decodes the same blocks with the assembly and without.
type twins struct {
	portable  Decoder
	before    [64]int32
	vector    Decoder
	after     [64]int32
	data, out [3]fence
	rounds    int
}

func newTwins(t testing.TB) *twins {
	if !hasVectors {
		t.Skip("only the portable code runs here")
	}
	w := &twins{portable: Decoder{portable: true}}
	for i := range w.data {
		w.data[i], w.out[i] = newFence(t, 1<<17), newFence(t, 1<<16)
	}
	return w
}

type codedBlock struct {
	Coding
	segments [][]byte
}

// agree wants the outcome of the portable code, taking the blocks one by one.
func (w *twins) agree(t *testing.T, blocks ...codedBlock) Status {
	t.Helper()
	w.rounds++
	var jobs []Job
	var want [][]int32
	wantFailed, wantStatus := len(blocks), OK
	for i, b := range blocks {
		data, lengths := join(b.segments)
		stride := int(b.Width) + w.rounds%3
		out := slices.Repeat([]int32{guard}, stride*int(b.Height-1)+int(b.Width))
		jobs = append(jobs, Job{&b.Coding, against(w.data[i], data, w.rounds&1 == 0), lengths, against(w.out[i], out, w.rounds&2 == 0), stride})
		if status := w.portable.Decode(&b.Coding, data, lengths, out, stride); status != OK && wantStatus == OK {
			wantFailed, wantStatus = i, status
		}
		want = append(want, out)
	}
	failed, status := w.vector.DecodeAll(jobs)
	if failed != wantFailed || status != wantStatus {
		t.Fatalf("%+v: block %d: %v; want block %d: %v", blocks[0].Coding, failed, status, wantFailed, wantStatus)
	}
	for i, job := range jobs {
		for at, v := range job.Out {
			if x := at % job.Stride; v != want[i][at] && (i < failed || x >= int(job.Width)) {
				t.Fatalf("%+v: (%d, %d) is %d, want %d", *job.Coding, x, at/job.Stride, v, want[i][at])
			}
		}
	}
	// Most slips in the arithmetic decoder's reading would change no decision.
	if got, want := w.vector.classic.mq, w.portable.classic.mq; got.a != want.a || got.c != want.c || got.next != want.next {
		t.Fatalf("%+v: the arithmetic decoders part", blocks[0].Coding)
	}
	if w.before != [64]int32{} || w.after != [64]int32{} {
		t.Fatalf("%+v: wrote beside the decoder", blocks[0].Coding)
	}
	return status
}

func randomScaling(r *rand.Rand, c *Coding) {
	c.Step = float32(r.IntN(2)) * r.Float32() * 100
	if r.IntN(8) == 0 {
		c.ROIShift = uint8(r.IntN(40))
		c.Planes += c.ROIShift
	} else if r.IntN(8) == 0 {
		c.Planes += uint8(r.IntN(40))
	}
}

func TestVectorHTAgreesWithPortable(t *testing.T) {
	r, w := rand.New(rand.NewPCG(1, 9)), newTwins(t)
	seen := map[Status]int{}
	for round := range 600 {
		blocks := make([]codedBlock, 1+r.IntN(3))
		for i := range blocks {
			c, values := randomHT(r)
			if i > 0 && r.IntN(4) != 0 {
				c.Width, c.Height = blocks[0].Width, blocks[0].Height
				values = randomValues(r, int(c.Width)*int(c.Height), 1+r.IntN(int(c.Skipped)+1))
			}
			segments, _ := encodeHT(c, values, byte(round%2))
			switch cleanup := segments[0]; r.IntN(8) {
			case 0:
				copy(cleanup[r.IntN(len(cleanup)):], randomBytes(r, 1+r.IntN(40)))
			case 1:
				segments[0] = slices.Concat(randomBytes(r, r.IntN(30000)), cleanup)
			case 2:
				suffix := 2 + r.IntN(maxSuffixLength-1)>>r.IntN(8)
				segments[0] = append(randomBytes(r, suffix+r.IntN(3000)>>r.IntN(8)), byte(suffix&15), byte(suffix>>4))
			}
			randomScaling(r, &c)
			blocks[i] = codedBlock{c, segments}
		}
		seen[w.agree(t, blocks...)]++
	}
	if len(seen) < 3 || seen[OK] < 200 {
		t.Errorf("want good blocks and bad ones, got %v", seen)
	}
}

func TestVectorClassicAgreesWithPortable(t *testing.T) {
	r, w := rand.New(rand.NewPCG(2, 9)), newTwins(t)
	for i := range 500 {
		width, height := randomSize(r)
		c := classicCoding(width, height, uint8(r.Uint32()), uint8(i%2*r.IntN(64)), uint8(r.IntN(88)>>r.IntN(4)), uint8(r.Uint32()))
		randomScaling(r, &c)
		w.agree(t, codedBlock{c, cutSegments(c, randomBytes(r, r.IntN(2+int(width)*int(height)*int(c.Passes)/16)))})
	}
}

func TestVectorUnstuffingAgreesWithPortable(t *testing.T) {
	r, w := rand.New(rand.NewPCG(3, 9)), newTwins(t)
	got, want := &bitStream{vectors: true}, new(bitStream)
	for i := range 4000 {
		data, first := against(w.data[0], randomBytes(r, r.IntN(200)), i&1 == 0), bitWriter{5, uint(3 + r.IntN(2))}
		previous := []byte{0x8F, 0x9F, 0xFF}[r.IntN(3)]
		for _, s := range []*bitStream{got, want} {
			if i&2 == 0 {
				s.loadForward(data, ^uint64(0))
			} else {
				s.loadBackward(first, previous, data)
			}
		}
		if got.end != want.end || !slices.Equal(got.bytes[:got.end+8], want.bytes[:want.end+8]) {
			t.Fatalf("round %d: % X gives % X, want % X", i, data, got.bytes[:got.end], want.bytes[:want.end])
		}
	}
}

// The assembly cannot name these sizes.
func TestSizesThatTheAssemblyAssumes(t *testing.T) {
	if got := [...]uintptr{unsafe.Sizeof(uCode{}), unsafe.Sizeof(quad(0)), unsafe.Sizeof(vlcTable[0]), unsafe.Sizeof(patch{}), unsafe.Offsetof(patch{}.negative)}; got != [...]uintptr{32, 4, 2048, 48, 8} {
		t.Errorf("got %v", got)
	}
}

func FuzzVectorHT(f *testing.F) {
	r, w := rand.New(rand.NewPCG(4, 9)), newTwins(f)
	for shape := range uint16(9) {
		c := Coding{Passes: 1, Skipped: 28}
		c.Width, c.Height = legalSize(shape, shape, shape/2)
		segments, _ := encodeHT(c, randomValues(r, int(c.Width)*int(c.Height), 1+3*int(shape)), 0)
		f.Add(shape, shape, shape/2, uint8(shape), c.Skipped, segments[0], segments[0])
	}
	f.Fuzz(func(t *testing.T, shape, width, height uint16, mode, skipped uint8, first, second []byte) {
		if min(len(first), len(second)) < 2 || max(len(first), len(second)) > 65534 {
			t.Skip("the parser refuses such lengths")
		}
		c := Coding{Passes: 1, Step: float32(mode & 1), Skipped: skipped % MaxBits}
		c.Width, c.Height = legalSize(shape, width, height)
		c.Planes = c.Skipped + 1 + mode>>6
		w.agree(t, codedBlock{c, [][]byte{first}}, codedBlock{c, [][]byte{second}})
		if c.Passes, c.Planes = 2+mode>>1&1, c.Planes+1; c.Skipped+2 <= MaxBits {
			w.agree(t, codedBlock{c, [][]byte{first, second[:min(len(second), 2046)]}})
		}
	})
}

func FuzzVectorClassic(f *testing.F) {
	r, w := rand.New(rand.NewPCG(5, 9)), newTwins(f)
	for i := range uint8(9) {
		f.Add(uint16(i), uint16(i), uint16(i/2), i, 7*i, 3*i, i, randomBytes(r, 300))
	}
	f.Fuzz(func(t *testing.T, shape, width, height uint16, orientation, style, passes, spare uint8, data []byte) {
		width, height = legalSize(shape, width, height)
		c := classicCoding(width, height, orientation, style, passes, spare)
		c.Step = float32(style >> 7)
		w.agree(t, codedBlock{c, cutSegments(c, data[:min(len(data), len(w.data[0]))])})
	})
}
