package web

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestRatesComeFromSuccessiveTotals(t *testing.T) {
	now, total, calls := time.Unix(1000, 0), int64(0), 0
	w := &watcher{now: func() time.Time { return now }, snapshot: func(context.Context) (Snapshot, error) {
		calls++
		return Snapshot{Totals: Totals{Samples: total}}, nil
	}}
	for _, step := range []struct {
		why   string
		after time.Duration
		added int64
		rate  float64
		known bool
		calls int
	}{
		{"one reading gives no rate", 0, 5000, 0, false, 1},
		{"two readings do", 2 * time.Second, 600, 300, true, 2},
		{"a fresh snapshot is shared", freshFor / 2, 0, 300, true, 2},
		{"recent readings are averaged", 2*time.Second - freshFor/2, 200, 200, true, 3},
		{"older ones are not", 4 * time.Second, 0, 0, true, 4},
		{"work while nobody watched is not current", time.Minute / 2, 9000, 0, false, 5},
	} {
		now, total = now.Add(step.after), total+step.added
		v, err := w.view(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if rate, known := v.rate(samples); rate != step.rate || known != step.known || calls != step.calls {
			t.Errorf("%s: rate %v, known %v, after %d snapshots", step.why, rate, known, calls)
		}
	}
}

func TestChartScalesToItsPeak(t *testing.T) {
	at := func(second, total int64) reading { return reading{time.Unix(second, 0), Totals{Items: total}} }
	got := view{history: []reading{at(0, 0), at(6, 60), at(12, 72)}}.chart(items)
	if want := (chart{"M80.0 100V5.0H90.0V81.0H100.0V100", 10}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUnits(t *testing.T) {
	for _, c := range [][2]string{
		{count(1002003), "1,002,003"},
		{decimal(999.7, "B").String(), "1 kB"},
		{decimal(1.2345e9, "samples/s").String(), "1.23 Gsamples/s"},
		{memory(3 << 29), "1.5 GiB"},
		{percent(1, 0), unknown},
		{duration(1234 * time.Microsecond), "1.23 ms"},
		{duration(90 * time.Second), "90 s"},
		{age(3 * time.Hour), "3 h ago"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestFailedSnapshotKeepsItsCauseOffThePage(t *testing.T) {
	handler := Handler(func(context.Context) (Snapshot, error) { return Snapshot{}, errors.New("db.internal refused") })
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	if body := response.Body.String(); response.Code != http.StatusServiceUnavailable ||
		strings.Contains(body, "db.internal") || !strings.Contains(body, "cannot read its state") {
		t.Errorf("got %d: %s", response.Code, body)
	}
}
