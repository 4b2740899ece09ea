package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/blob"
)

// Limits bounds what clients may ask.
type Limits struct {
	MaxUploadBytes int64
	MaxItems       int // of one job
	MaxRequestTime time.Duration
	ClientTimeout  time.Duration
	RequestMemory  int64 // that the requests in progress may claim, pixels apart
}

const (
	// requestBytes covers a request's buffers, stack, index and plan.
	requestBytes = 256 << 10
	// admissionWait lets a burst through that a moment will clear.
	admissionWait = time.Second
)

// A lane is a share of RequestMemory.
type lane struct {
	*semaphore.Weighted
	bytes int64
}

// openLanes keeps a share for questions about stored images, so that viewers work through a flood of uploads.
func (s *server) openLanes() {
	open := func(bytes int64) *lane { return &lane{semaphore.NewWeighted(bytes), bytes} }
	reads := max(s.RequestMemory/4, 1)
	s.uploads, s.reads = open(max(s.RequestMemory-reads, 1)), open(reads)
}

// waits reports whether a route's requests stay open, idle, for as long as the client likes.
func waits(route string) bool {
	return route == "GET /v1/jobs/{id}" || strings.HasSuffix(route, "/events") || strings.HasPrefix(route, "GET /live")
}

// claimOf is the memory that a request may come to hold. Those with no lane are light.
func (s *server) claimOf(r *http.Request, route string) (*lane, int64) {
	switch {
	case route == "POST /v1/stats", route == "POST /v1/decode", route == "POST /v1/images", route == "POST /v1/jobs":
		return s.uploads, requestBytes + blob.StagingMemory(r.ContentLength) // Several files claim more as they come.
	case strings.HasSuffix(route, "/stats"), strings.HasSuffix(route, "/pixels"), strings.HasSuffix(route, "/file"), strings.HasPrefix(route, "GET /iiif/"):
		return s.reads, requestBytes
	}
	return nil, 0
}

func (s *server) admit(w http.ResponseWriter, r *http.Request, route string) (release func(), err error) {
	lane, bytes := s.claimOf(r, route)
	if lane == nil || s.credentialsOf(w, r).err != nil { // A stranger is refused next, and takes nobody's room.
		return func() {}, nil
	}
	if bytes = min(bytes, lane.bytes); !lane.TryAcquire(bytes) {
		patience, cancel := context.WithTimeout(r.Context(), admissionWait)
		defer cancel()
		if lane.Acquire(patience, bytes) != nil {
			return nil, fault.New(fault.QueueFull, "the requests in progress take all of --request-memory (%d bytes): try again shortly, with fewer at once", s.RequestMemory)
		}
	}
	s.Metrics.RequestMemory.Add(float64(bytes))
	return func() { s.giveBack(lane, bytes) }, nil
}

// claimMore adds to the claim of an upload that has been admitted, if there is room now.
func (s *server) claimMore(bytes int64) bool {
	if !s.uploads.TryAcquire(bytes) {
		return false
	}
	s.Metrics.RequestMemory.Add(float64(bytes))
	return true
}

func (s *server) giveBack(lane *lane, bytes int64) {
	s.Metrics.RequestMemory.Sub(float64(bytes))
	lane.Release(bytes)
}

// withinLimits runs a handler once there is room, and for as long as it may and the database answers.
func (s *server) withinLimits(w http.ResponseWriter, r *http.Request, handle func(http.ResponseWriter, *http.Request) error) error {
	x, route := exchangeOf(w), routeOf(r)
	ctx, stop := s.Runner.WhileDatabaseAnswers(r.Context())
	defer stop()
	release, err := s.admit(w, r.WithContext(ctx), route)
	if err != nil {
		return err
	}
	defer release()
	if !waits(route) {
		x.end = time.Now().Add(s.MaxRequestTime)
		ctx, stop = context.WithDeadline(ctx, x.end)
		defer stop()
	} else if s.credentialsOf(w, r.WithContext(ctx)).session {
		ctx, stop = s.whileSignedIn(ctx, r)
		defer stop()
	}
	switch err := handle(w, r.WithContext(ctx)); {
	case err == nil:
		return nil
	case !x.end.IsZero() && time.Now().After(x.end):
		return fault.New(fault.TooLarge, "the request took longer than --max-request-time allows (%v): ask for less, or store the file and run a job", s.MaxRequestTime)
	case x.stalled:
		return statusError{http.StatusRequestTimeout, fault.New(fault.InvalidRequest,
			"less than %d bytes of the body came in %v (--client-timeout): send it again", leastProgress, s.ClientTimeout)}
	case fault.CodeOf(err) == "" && fault.CodeOf(context.Cause(ctx)) != "":
		return context.Cause(ctx)
	default:
		return err
	}
}
