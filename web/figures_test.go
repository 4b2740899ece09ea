package web

import (
	"math"
	"net/url"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/server/history"
	"github.com/subband-dev/subband/store"
)

func TestUnits(t *testing.T) {
	for _, c := range [][2]string{
		{count(-102003), "-102,003"},
		{decimal(999.7, "B"), "1 kB"},
		{decimal(1.2345e9, "samples/s"), "1.23 Gsamples/s"},
		{memory(3 << 29), "1.5 GiB"},
		{percent(1, 0), unknown},
		{duration(1234 * time.Microsecond), "1.23 ms"},
		{age(3 * time.Hour), "3 h ago"},
		{value("18446744073709551615"), "18,446,744,073,709,551,615"},
		{value("1234.56789"), "1,234.57"},
		{value("1e-09"), "1e-09"},
		{value(analysis.NegativeInfinity), "-∞"},
		{value(""), unknown},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestAShellReadsBackWhatIsQuoted(t *testing.T) {
	for _, text := range []string{"", "plain", "it's", `$(echo a) "b" \ *`, "`echo a`; echo b\n!c", "~", "a&b"} {
		if got, err := exec.Command("sh", "-c", "printf %s. "+shellWord(text)).Output(); err != nil || string(got) != text+"." {
			t.Errorf("%q came back as %q (%v)", text, got, err)
		}
	}
}

func TestPanelsDivideByTheTimeCovered(t *testing.T) {
	busy := history.Tally{Items: 60, Samples: 6e9, GPUSamples: 45e8, Bytes: 3e6, Batches: 4, BatchItems: 60}
	o := overview{points: []history.Point{{Length: 30 * time.Second, Tally: busy}, {Length: 30 * time.Second}, {Length: 10 * time.Second, Tally: busy}}}
	o.whole, o.recent = history.Sum(o.points), o.points[2]
	want := map[string]string{"samples": "600 Msamples/s", "bytes": "300 kB/s", "items": "6 items/s", "batches": "15 items", "share": "75%", "latency": unknown}
	for _, p := range o.panels() {
		if want[p.id] != "" && p.figure != want[p.id] {
			t.Errorf("%s shows %q, want %q", p.id, p.figure, want[p.id])
		}
		if y := p.plot.Series[0].Y; p.id == "items" && !slices.Equal(y, []number{2, 0, 6}) || p.id == "share" && !math.IsNaN(float64(y[1])) {
			t.Errorf("%s plots %v", p.id, y)
		}
	}
}

func TestPace(t *testing.T) {
	start := time.Unix(1000, 0)
	if got, want := paceOf(store.Job{Total: 1000, Done: 190, Failed: 10, Started: &start}, start.Add(10*time.Second)), (pace{"10 s", "20 items/s", "40 s"}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHistogramsShareTheirEdges(t *testing.T) {
	p, _ := histogramOf([]analysis.Band{
		{Histogram: &analysis.Histogram{Counts: []int64{5, 7}, Marks: []analysis.Number{"0", "2", "4"}}},
		{Histogram: &analysis.Histogram{Counts: []int64{9}, Marks: []analysis.Number{"1", "3"}}},
	})
	if !slices.Equal(p.X, []number{0, 1, 2, 3, 4}) || !slices.Equal(p.Series[0].Y, []number{5, 5, 7, 7, 0}) || !slices.Equal(p.Series[1].Y, []number{0, 9, 9, 0, 0}) {
		t.Errorf("got %v", p)
	}
}

func TestALargeQuestionReadsAnOverview(t *testing.T) {
	slide := container.Info{Levels: 2, Pyramid: []container.LevelInfo{{}, {Downsample: [2]float64{4}}, {Downsample: [2]float64{16}}}}
	for factor, want := range map[float64]string{0.9: "", 1.1: "reduce=1", 3: "level=1", 5: "level=1&reduce=1", 1000: "level=2&reduce=2"} {
		q := imageForm{picture: picture{info: slide}, options: url.Values{}}
		if q.coarsen(factor); q.options.Encode() != want {
			t.Errorf("by %v: got %q, want %q", factor, q.options.Encode(), want)
		}
	}
}
