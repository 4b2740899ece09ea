package container

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
)

// omeDocument is what is read of an OME-TIFF's description (OME Data Model 2016-06).
type omeDocument struct {
	XMLName xml.Name    `xml:"OME"`
	UUID    string      `xml:",attr"`
	Creator string      `xml:",attr"`
	Images  []omePixels `xml:"Image>Pixels"`
}

type omePixels struct {
	DimensionOrder      string `xml:",attr"`
	SizeC, SizeZ, SizeT int    `xml:",attr"`

	PhysicalSizeX, PhysicalSizeY         string `xml:",attr"`
	PhysicalSizeXUnit, PhysicalSizeYUnit string `xml:",attr"`

	TiffData []struct {
		IFD, PlaneCount        *int `xml:",attr"`
		FirstC, FirstZ, FirstT int  `xml:",attr"`
		UUID                   string
	}
}

// parseOME returns nil for a description that is something else.
func parseOME(description string) (*omeDocument, error) {
	if start := strings.TrimLeft(description, "\uFEFF \t\r\n"); !strings.HasPrefix(start, "<") || !strings.Contains(start, "OME") {
		return nil, nil
	}
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(description, "µ"))) // the one letter that Latin-1 is used for
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var document omeDocument
	err := decoder.Decode(&document)
	if document.XMLName.Local != "OME" {
		return nil, nil
	}
	return &document, err
}

// stackPlace is where a page lies among a microscope's dimensions.
type stackPlace struct {
	channel int
	frame   [3]int // the image, the time and the focal plane
}

// places gives those of this file's directories, by their Number. A page holds so many samples of SizeC.
func (o *omeDocument) places(directories, samples int) map[int]stackPlace {
	places := map[int]stackPlace{}
	budget := 4 * directories // entries may overlap, and must not multiply the work
	for number, pixels := range o.Images {
		order := strings.TrimPrefix(pixels.DimensionOrder, "XY")
		sizes := map[rune]int{'C': max(pixels.SizeC/samples, 1), 'Z': pixels.SizeZ, 'T': pixels.SizeT}
		for _, data := range pixels.TiffData {
			if uuid := strings.TrimSpace(data.UUID); uuid != "" && o.UUID != "" && uuid != o.UUID {
				continue // another file of the set holds these
			}
			first, count := 0, directories
			if data.IFD != nil {
				first, count = *data.IFD, 1
			}
			if data.PlaneCount != nil {
				count = *data.PlaneCount
			}
			at := map[rune]int{'C': data.FirstC, 'Z': data.FirstZ, 'T': data.FirstT}
			for i, more := 0, true; i < min(count, directories) && more && budget > 0; i, budget = i+1, budget-1 {
				places[first+i] = stackPlace{channel: at['C'], frame: [3]int{number, at['T'], at['Z']}}
				more = advance(at, sizes, order)
			}
		}
	}
	return places
}

// advance moves to the next plane, along the first dimension of the order that has one left.
func advance(at, sizes map[rune]int, order string) bool {
	for _, dimension := range order {
		if at[dimension]++; at[dimension] < sizes[dimension] {
			return true
		}
		at[dimension] = 0
	}
	return false
}

// stackPlaces returns nil if nothing says that pages are channels.
func (r *tiffReader) stackPlaces(pages []*page) map[int]stackPlace {
	if ome := r.writer.ome; ome != nil && slices.ContainsFunc(ome.Images, func(p omePixels) bool { return p.SizeC > int(r.main.samples) }) {
		last := slices.MaxFunc(pages, func(a, b *page) int { return a.Number - b.Number })
		return ome.places(last.Number+1, int(max(r.main.samples, 1)))
	}
	channels := r.writer.imageJ("channels")
	if channels < 2 || r.main.samples > 1 {
		return nil
	}
	places := map[int]stackPlace{}
	for i, p := range pages { // a hyperstack's channels change fastest
		places[p.Number] = stackPlace{channel: i % channels, frame: [3]int{i / channels}}
	}
	return places
}

// findChannels puts the pages of each level in the order of frames and then channels, as the writer's description tells.
// It leaves out a level that lacks some of them.
func (r *tiffReader) findChannels(levels []tiffLevel) (kept []tiffLevel) {
	full := levels[0].pages
	if images := r.writer.stackLength(r.main); images >= float64(len(full)+1) && r.Cut == nil {
		r.warn(fault.Warning{Code: "ignored_image", Detail: fmt.Sprintf(
			"the file's description counts %.0f images, of which only the %d that have a directory were read", images, len(full))})
	}
	order, channels := []int(nil), 1
	if places := r.stackPlaces(full); (places != nil || r.writer.damagedOME) && !r.pagesAsFrames {
		if order, channels = arrange(full, places); order == nil {
			r.warn(fault.Warning{Code: "channels_as_frames", Detail: "the file's description of its channels does not fit its pages, " +
				"so each page is a frame; statistics mix the channels, unless frame chooses one"})
		}
	}
	for _, l := range levels {
		if l.channels = channels; channels == 1 {
			kept = append(kept, l)
		} else if len(l.pages) == len(full) {
			arranged := tiffLevel{channels: channels}
			for _, i := range order {
				arranged.pages = append(arranged.pages, l.pages[i])
			}
			kept = append(kept, arranged)
		} else {
			r.ignore(l.pages[0])
		}
	}
	return kept
}

// arrange sorts the positions of pages by frame, in the file's order, and then by channel.
// It returns nil unless each frame has each channel once.
func arrange(pages []*page, places map[int]stackPlace) (order []int, channels int) {
	frames, seen := map[[3]int]int{}, map[int]bool{}
	for _, p := range pages {
		place, known := places[p.Number]
		if !known {
			return nil, 1
		}
		if _, known := frames[place.frame]; !known {
			frames[place.frame] = len(frames)
		}
		seen[place.channel] = true
	}
	numbers := slices.Sorted(maps.Keys(seen))
	if len(frames)*len(numbers) != len(pages) {
		return nil, 1
	}
	order = slices.Repeat([]int{-1}, len(pages))
	for i, p := range pages {
		place := places[p.Number]
		channel, _ := slices.BinarySearch(numbers, place.channel)
		order[frames[place.frame]*len(numbers)+channel] = i
	}
	if slices.Contains(order, -1) {
		return nil, 1
	}
	return order, len(numbers)
}
