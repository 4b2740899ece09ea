package codestream

import (
	"bytes"
	"image"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// fourTiles has two layers, three resolutions and two components, with SOP and EPH.
func fourTiles(t *testing.T, args ...string) []byte {
	t.Helper()
	picture := fixture.Generate(fixture.Spec{Width: 40, Height: 28, Components: 2})
	return fixture.OpenJPEG(t, picture, append(args, "-t", "24,16", "-n", "3", "-r", "4,1", "-SOP", "-EPH")...)
}

func TestEveryCutIsTruncated(t *testing.T) {
	declared := dissect(fourTiles(t, "-TP", "R"))
	undeclared := dissect(declared.bytes())
	for i := range undeclared.parts {
		undeclared.parts[i].declared = 0
	}
	openEnded := dissect(fourTiles(t))
	openEnded.parts[3].openEnded = true
	for name, s := range map[string]*sketch{"declared": declared, "undeclared": undeclared, "open-ended": openEnded} {
		data := s.bytes()
		for n := range len(data) - 2 {
			if _, err := open(source.FromBytes(data[:n])); fault.CodeOf(err) != fault.Truncated {
				t.Fatalf("%s tile-parts, cut to %d of %d bytes: %v", name, n, len(data), err)
			}
		}
		blocks := mustRead(t, data).blocks
		checkReading(t, data[:len(data)-2], blocks, "missing_eoc")
		checkReading(t, data[:len(data)-1], blocks, "missing_eoc")
		checkReading(t, append(data, make([]byte, 3000)...), blocks)
	}
}

func TestMissingTilesAndTileParts(t *testing.T) {
	s := dissect(fourTiles(t))
	s.parts = slices.Delete(s.parts, 1, 2)
	checkRefusal(t, s.bytes(), fault.Truncated, "1 of its 4 tiles are missing, the first being tile 1")

	s = dissect(fourTiles(t, "-TP", "R", "-p", "RLCP"))
	s.parts = slices.Delete(s.parts, 2, 3)
	checkRefusal(t, s.bytes(), fault.Truncated, "tile 0 has 2 of its 3 tile-parts")
	s.parts = slices.Delete(s.parts, 0, 1)
	checkRefusal(t, s.bytes(), fault.Malformed, "tile 0 has tile-part 1 where 0 should be")
}

func TestZeroFilledEndIsNotPadding(t *testing.T) {
	s := dissect(fourTiles(t))
	data := s.bytes()
	clear(data[len(data)-4:])
	checkRefusal(t, data, fault.Malformed, "instead of SOT or EOC")

	zeroed := oneTile(sizOf(4, 4, 4, 3), style{}, make([]byte, 40))
	checkRefusal(t, zeroed.bytes(), fault.Malformed, "37 bytes after its last packet")

	s.parts[3].openEnded = true
	data = s.bytes()
	clear(data[len(data)-4:])
	checkRefusal(t, data, fault.Malformed, "after its last packet")
}

func TestQuirksOfTileParts(t *testing.T) {
	data := fourTiles(t, "-TP", "R", "-p", "RLCP")
	blocks := mustRead(t, data).blocks

	s := dissect(data)
	slices.SortStableFunc(s.parts, func(a, b sketchPart) int { return a.part - b.part })
	checkReading(t, s.bytes(), blocks)
	for i := range s.parts {
		s.parts[i].declared = 2
	}
	checkReading(t, s.bytes(), blocks, "extra_tile_parts")
	for i := range s.parts {
		s.parts[i].declared = 4
	}
	checkReading(t, s.bytes(), blocks, "fewer_tile_parts")

	s = dissect(data)
	s.parts[2].body = append(s.parts[2].body, 0, 0, 0)
	checkReading(t, s.bytes(), blocks, "padded_tile")

	s = dissect(data)
	s.parts[0].body[5] = 77
	checkReading(t, s.bytes(), blocks, "wrong_sop_numbers")
}

func TestMissingPackets(t *testing.T) {
	s := dissect(fourTiles(t))
	firstLayer, err := readFrom(source.FromBytes(s.bytes()), 1)
	if err != nil {
		t.Fatal(err)
	}
	packets := s.parts[0].packets()
	for i := range s.parts {
		s.parts[i].body = slices.Concat(s.parts[i].packets()[:len(packets)/2]...)
	}
	checkReading(t, s.bytes(), firstLayer.blocks, "missing_packets")

	empty := func(number int) []byte { return append(seg(sop, u16(number)), 0) }
	checkRefusal(t, oneTile(sizOf(4, 4, 4, 3), style{}, slices.Concat(empty(0), empty(2))).bytes(), fault.Malformed, "not the last")
}

func TestDamagedSOPAndEPH(t *testing.T) {
	s := dissect(fourTiles(t))
	body := s.parts[1].body
	body[bytes.Index(body, u16(int(eph)))+1] = 0x12
	checkRefusal(t, s.bytes(), fault.Malformed, "lacks the EPH marker")
	body[3] = 5
	checkRefusal(t, s.bytes(), fault.Malformed, "SOP marker segment of the wrong length")
}

// unpack moves a tile-part's packet headers out of its body.
func (p *sketchPart) unpack() (headers []byte) {
	packets := p.packets()
	p.body = nil
	for _, packet := range packets {
		end := bytes.Index(packet, u16(int(eph))) + 2
		headers, p.body = append(headers, packet[6:end]...), slices.Concat(p.body, packet[:6], packet[end:])
	}
	return headers
}

// numbered cuts data into segments, and lists them backwards.
func numbered(m marker, data []byte) (list [][]byte) {
	for chunk := range slices.Chunk(data, 13) {
		list = append(list, seg(m, []byte{byte(len(list))}, chunk))
	}
	slices.Reverse(list)
	return list
}

func TestPackedPacketHeaders(t *testing.T) {
	data := fourTiles(t, "-TP", "R")
	blocks := mustRead(t, data).blocks

	s := dissect(data)
	for i := range s.parts {
		s.parts[i].header = numbered(ppt, s.parts[i].unpack())
	}
	checkReading(t, s.bytes(), blocks)

	s = dissect(data)
	var all []byte
	for i := range s.parts {
		headers := s.parts[i].unpack()
		all = slices.Concat(all, u32(len(headers)), headers)
	}
	main := s.main
	s.main = slices.Concat(main, numbered(ppm, all))
	checkReading(t, s.bytes(), blocks)
	s.main = slices.Concat(main, numbered(ppm, all[:len(all)-1]))
	checkRefusal(t, s.bytes(), fault.Malformed, "ends within the packet headers")
}

func TestProgressionChangesAcrossTileParts(t *testing.T) {
	s := dissect(fourTiles(t))
	blocks := mustRead(t, s.bytes()).blocks
	s.main = append(s.main, seg(poc, []byte{0, 0, 0, 2, 3, 0, byte(LRCP)}))
	// The encoder's packets are numbered layer*6 + resolution*2 + component.
	packets := s.parts[0].packets()
	pick := func(numbers ...int) (body []byte) {
		for _, n := range numbers {
			body = append(body, packets[n][6:]...)
		}
		return body
	}
	s.parts[0] = sketchPart{header: [][]byte{seg(poc, []byte{0, 1, 0, 1, 2, 2, byte(RLCP)})}, body: pick(1, 3)}
	s.parts = append(s.parts, sketchPart{
		part: 1, header: [][]byte{seg(poc, []byte{0, 0, 0, 9, 33, 0, byte(CPRL)})}, body: pick(0, 6, 2, 8, 4, 10, 7, 9, 5, 11),
	})
	checkReading(t, s.bytes(), blocks)
}

func TestTLMSparesTheWalk(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Width: 512, Height: 512})
	read := func(args ...string) int64 {
		src := onStorage(fixture.OpenJPEG(t, picture, append(args, "-t", "64,64")...))
		if _, err := open(src); err != nil {
			t.Fatal(err)
		}
		return src.BytesRead()
	}
	if with, without := read("-TLM"), read(); with*10 > without {
		t.Errorf("opening read %d bytes with TLM, and %d without", with, without)
	}
}

func TestWrongTLMFallsBackToWalking(t *testing.T) {
	data := fourTiles(t, "-TLM")
	blocks := mustRead(t, data).blocks
	checkReading(t, data, blocks)
	const entries, entryBytes = 6, 5
	for _, edit := range []func(list []byte){
		func(list []byte) { list[entryBytes-1]++ },
		func(list []byte) { list[2*entryBytes], list[3*entryBytes] = 3, 2 },
		func(list []byte) { list[0] = 200 },
	} {
		s := dissect(data)
		edit(find(s.main, tlm)[entries:])
		checkReading(t, s.bytes(), blocks, "wrong_tlm")
	}
}

// readCorner indexes only the precincts around a point of the finest resolution.
func readCorner(t *testing.T, src *source.Source, corner image.Point) (blocks []string, index Index, bytesRead int64) {
	t.Helper()
	s, err := open(src)
	if err != nil {
		t.Fatal(err)
	}
	wants := []Want{{Resolution: 2, Rect: image.Rectangle{Min: corner, Max: corner.Add(image.Pt(20, 20))}}}
	before := src.BytesRead()
	if index, err = s.tiles[0].Load().Index(src, wants); err != nil {
		t.Fatal(err)
	}
	bytesRead = src.BytesRead() - before
	if blocks, err = describe(src, index, wants, AllLayers); err != nil || len(blocks) == 0 {
		t.Fatal(blocks, err)
	}
	return blocks, index, bytesRead
}

func TestPLTFindsSinglePrecincts(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Width: 512, Height: 512})
	data := fixture.OpenJPEG(t, picture, "-n", "3", "-c", "[64,64],[64,64],[64,64]", "-r", "3,1", "-PLT")
	corner := image.Pt(490, 490)
	want, _, _ := readCorner(t, source.FromBytes(data), corner)
	got, index, bytesRead := readCorner(t, onStorage(data), corner)
	if !slices.Equal(got, want) || bytesRead > 4*readAheadBytes || len(index.Warnings) > 0 {
		t.Errorf("read %d bytes for %d blocks, want %d; warnings %v", bytesRead, len(got), len(want), index.Warnings)
	}

	// The sum of the lengths stays right, so only the packets themselves can tell.
	s := dissect(data)
	list := find(s.parts[0].header, plt)
	last := len(list) - 1
	previous := last - 1
	for list[previous] >= 0x80 {
		previous--
	}
	list[last], list[previous] = list[previous], list[last]
	got, index, _ = readCorner(t, onStorage(s.bytes()), corner)
	if !slices.Equal(got, want) || len(index.Warnings) != 1 {
		t.Errorf("a wrong PLT gave %d blocks, want %d; warnings %v", len(got), len(want), index.Warnings)
	}
	checkReading(t, s.bytes(), mustRead(t, data).blocks, "wrong_plt")
}

func TestPLTCannotPassABodyOffAsAnEmptyPacket(t *testing.T) {
	body := slices.Concat(packet("0", ""), packet(first+"0 0 010", "ab"))
	s := oneTile(sizOf(4, 4, 4, 2), style{}, body)
	s.parts[0].header = [][]byte{seg(plt, []byte{0, byte(len(body) - 1), 1})}
	src := onStorage(s.bytes())
	stream, err := open(src)
	if err != nil {
		t.Fatal(err)
	}
	tile := stream.tiles[0].Load()
	wants := wantAll(tile)[1:]
	index, err := tile.Index(src, wants)
	if err != nil {
		t.Fatal(err)
	}
	if blocks, err := describe(src, index, wants, AllLayers); err != nil || len(blocks) != 1 {
		t.Errorf("got the blocks %v and %v, want the second component's", blocks, err)
	}
}

func TestWalkingSkipsPacketBodies(t *testing.T) {
	data := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 512, Height: 512}), "-n", "3")
	if _, _, bytesRead := readCorner(t, onStorage(data), image.Pt(0, 0)); bytesRead*20 > int64(len(data)) {
		t.Errorf("read %d of %d bytes", bytesRead, len(data))
	}
}
