// Package metrics shows a node to Prometheus.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/store"
)

// Metrics serves the text that Prometheus scrapes.
type Metrics struct {
	http.Handler

	requests, errors *prometheus.CounterVec
	durations        *prometheus.HistogramVec
}

// New reads the engine and the store at each scrape.
func New(e *engine.Engine, s *store.Store, pools *memory.Pools, version string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), state{e, s, version})
	with := promauto.With(registry)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "subband_request_memory_bytes", Help: "Memory claimed to admit the requests in progress."},
		func() float64 {
			return float64(pools.Uploads.Claimed() + pools.Reads.Claimed() + pools.Listings.Claimed())
		})
	for name, pool := range pools.ByName() {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: "subband_memory_claimed_bytes", Help: "Memory claimed from each pool of the budget.",
			ConstLabels: prometheus.Labels{"pool": name}}, func() float64 { return float64(pool.Claimed()) })
	}
	return &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: with.NewCounterVec(prometheus.CounterOpts{Name: "subband_http_requests_total",
			Help: "Requests answered. Status 499 stands for a client that left."}, []string{"route", "status"}),
		errors: with.NewCounterVec(prometheus.CounterOpts{Name: "subband_errors_total",
			Help: "Refused requests and failed items."}, []string{"code"}),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{Name: "subband_http_request_duration_seconds",
			Help:    "Time from a request's header to the end of its answer, streams and waits apart.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60}}, []string{"route"}),
	}
}

// CountRequest notes an answer. The route is a method and a pattern, so that there are few.
func (m *Metrics) CountRequest(route string, status int) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
}

// TimeRequest notes how long an answer took.
func (m *Metrics) TimeRequest(route string, elapsed time.Duration) {
	m.durations.WithLabelValues(route).Observe(elapsed.Seconds())
}

// CountError notes a refused request or a failed item.
func (m *Metrics) CountError(code fault.Code) { m.errors.WithLabelValues(string(code)).Inc() }
