package conformance

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"image"
	"math"
	"net/http"
	"path"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// peersJSON comes from testdata/record_peers.py.
//
//go:embed testdata/peers.json
var peersJSON []byte

type peerAnswer struct {
	Query        string
	Corner, Size [2]int
	Sums         [][4]float64 // by band: of its quarters, in row order
}

// A difference is one that docs/formats.md explains. The zero value is none.
type difference struct {
	query     string  // what asks for the peer's view of the file
	times     float64 // what the peer multiplies samples by
	converts  bool    // the peer takes subsampled RGB for YCbCr
	truncates bool    // the peer's conversion of YCbCr does not round
}

var differences = map[string]difference{
	"liver_j2k.dcm":                  {times: 128},
	"file2.jp2":                      {query: "color=raw"},
	"file3.jp2":                      {truncates: true},
	"file9.jp2":                      {query: "color=raw"},
	"simple_dec_irv97_64x64_yuv.jph": {converts: true, truncates: true},
}

// meanError is the most by which the mean of a quarter may differ.
func (d difference) meanError(e fixture.Entry) float64 {
	switch {
	case d.truncates:
		return 1
	case !e.Reversible:
		return 0.01
	}
	return 0
}

// asThePeer turns our means into the peer's.
func (d difference) asThePeer(means []float64) []float64 {
	if d.converts {
		y, cb, cr := means[0], means[1]-128, means[2]-128
		return []float64{y + 1.402*cr, y - 0.344136*cb - 0.714136*cr, y + 1.772*cb}
	}
	means[0] *= max(d.times, 1)
	return means
}

func TestValuesAgreeWithPydicomOpenSlideAndGDAL(t *testing.T) {
	var records []struct {
		File, Peer string
		Answers    []peerAnswer
	}
	must(t, "peers.json", json.Unmarshal(peersJSON, &records))
	entries, server := fixture.WholeCorpus(t), startServer(t)
	for _, record := range records {
		if len(record.Answers) == 0 {
			continue
		}
		t.Run(path.Base(record.File), func(t *testing.T) {
			entry := entries[slices.IndexFunc(entries, func(e fixture.Entry) bool { return e.File == record.File })]
			file, d := upload(t, server.url, entry.Read(t)), differences[path.Base(record.File)]
			for _, answer := range record.Answers {
				must(t, fmt.Sprintf("%s against %s", answer.Query, record.Peer), answer.check(t, file, d, d.meanError(entry)))
			}
		})
	}
}

func (a peerAnswer) check(t *testing.T, file stored, d difference, meanError float64) error {
	xs, ys := [3]int{0, a.Size[0] / 2, a.Size[0]}, [3]int{0, a.Size[1] / 2, a.Size[1]}
	for quarter := range 4 {
		x, y := xs[quarter%2:], ys[quarter/2:]
		region := image.Rect(x[0], y[0], x[1], y[1]).Add(image.Pt(a.Corner[0], a.Corner[1]))
		var result struct{ Bands []struct{ Sum float64 } }
		requestJSON(t, http.MethodGet, fmt.Sprintf("%s/stats?backend=cpu&nodata=none&%s&%s&%s", file.url, regionQuery(region), a.Query, d.query), nil, &result)
		count := float64(region.Dx() * region.Dy())
		var got, want []float64
		for _, band := range result.Bands {
			got = append(got, band.Sum/count)
		}
		for _, sums := range a.Sums {
			want = append(want, sums[quarter]/count)
		}
		if got = d.asThePeer(got); !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= meanError }) {
			return fmt.Errorf("%v has the means %v, want %v within %v", region, got, want, meanError)
		}
	}
	return nil
}
