package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/server/history"
)

type spanChoice struct {
	key, name string
	history.Span
}

var spanChoices = []spanChoice{{"5m", "5 minutes", history.FiveMinutes}, {"1h", "Hour", history.Hour}, {"1d", "Day", history.Day}}

// recentSteps of the finest span make up "now".
const recentSteps = 3

type overview struct {
	firstVisit bool
	span       spanChoice
	points     []history.Point
	whole      history.Point // all of points
	recent     history.Point

	queuedItems, waitingRequests int64
	oldestWait                   time.Duration
	cache                        cache.Stats // of the nodes that run
}

func (s *Site) loadOverview(r *http.Request) (shown screen, err error) {
	ctx, now := r.Context(), time.Now()
	chosen := slices.IndexFunc(spanChoices, func(c spanChoice) bool { return c.key == r.URL.Query().Get("span") })
	o := overview{span: spanChoices[max(chosen, 0)]}
	if o.points, err = history.Read(ctx, s.Store, history.FiveMinutes, now); err != nil {
		return shown, err
	}
	o.takeRecent()
	if o.span.Span != history.FiveMinutes {
		if o.points, err = history.Read(ctx, s.Store, o.span.Span, now); err != nil {
			return shown, err
		}
	}
	o.whole = history.Sum(o.points)
	if o.queuedItems, o.oldestWait, err = s.Store.Queue(ctx); err != nil {
		return shown, err
	}
	nodes, err := s.History.Nodes(ctx)
	if err != nil {
		return shown, err
	}
	o.takeCaches(nodes)
	o.firstVisit, err = s.Store.IsEmpty(ctx)
	return screen{title: "Overview", section: "/", content: overviewPage(o)}, err
}

// takeRecent takes the points of the finest span. The last may not be written yet, and then counts as no time at all.
func (o *overview) takeRecent() {
	points := o.points
	if points[len(points)-1].Length == 0 {
		points = points[:len(points)-1]
	}
	o.recent = history.Sum(points[len(points)-recentSteps:])
	if last := points[len(points)-1].WaitingRequests; last != nil {
		o.waitingRequests = *last
	}
}

func (o *overview) takeCaches(nodes []history.Node) {
	for _, node := range nodes {
		if node.Offline {
			continue
		}
		for _, d := range node.Devices {
			o.cache.HostBytes += d.Cache.HostBytes
			o.cache.DeviceBytes += d.Cache.DeviceBytes
		}
	}
}
