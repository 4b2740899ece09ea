package api

import (
	"context"
	"net/http"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/storage/blob"
)

// Limits bounds what clients may ask.
type Limits struct {
	MaxUploadBytes int64
	MaxItems       int // of one job
	MaxRequestTime time.Duration
	ClientTimeout  time.Duration
}

// A lane tells which pool admits a route's requests, and what they claim. Each claims more for anything large.
type lane uint8

const (
	_         lane = iota // Every route must name one.
	probing               // answers at once, from memory, however busy the server is
	uploading             // takes a body
	reading               // works on a stored image
	listing               // reads or changes rows
	waiting               // stays open, idle, for as long as the client likes
)

const (
	// requestBytes covers a request's buffers and stack, and waitingBytes an idle one's.
	requestBytes = 256 << 10
	waitingBytes = 64 << 10
	// admissionWait lets a burst through that a moment will clear.
	admissionWait = time.Second
)

func (s *server) claimOf(r *http.Request, l lane) (*memory.Pool, int64) {
	switch l {
	case uploading:
		return s.Memory.Uploads, requestBytes + blob.StagingMemory(r.ContentLength) // Several files claim more as they come.
	case reading:
		return s.Memory.Reads, requestBytes
	case listing:
		return s.Memory.Listings, requestBytes
	case waiting:
		return s.Memory.Listings, waitingBytes
	default:
		return nil, 0
	}
}

func (s *server) admit(w http.ResponseWriter, r *http.Request, l lane) (release func(), err error) {
	pool, bytes := s.claimOf(r, l)
	if pool == nil || s.credentialsOf(w, r).err != nil { // A stranger is refused next, and takes nobody's room.
		return func() {}, nil
	}
	if bytes = min(bytes, pool.Size()); !pool.TryClaim(r.Context(), bytes, admissionWait) {
		return nil, fault.New(fault.QueueFull, "requests of this kind take all of their share of --request-memory (%d bytes): "+
			"try again shortly, with fewer at once", pool.Size())
	}
	return func() { pool.Release(bytes) }, nil
}

// claimMore adds to the claim of an upload that has been admitted, if there is room now.
func (s *server) claimMore(bytes int64) bool {
	return s.Memory.Uploads.TryClaim(context.Background(), bytes, 0)
}

// withinLimits runs a handler once there is room, and for as long as it may and the database answers.
func (s *server) withinLimits(w http.ResponseWriter, r *http.Request, l lane, handle func(http.ResponseWriter, *http.Request) error) error {
	x := exchangeOf(w)
	ctx, stop := s.Runner.WhileDatabaseAnswers(r.Context())
	defer stop()
	if l == uploading || l == reading {
		x.queue.history = s.History
		defer x.queue.leave()
		if x.readAll {
			x.queue.enter()
		}
	}
	release, err := s.admit(w, r.WithContext(ctx), l)
	if err != nil {
		return err
	}
	defer release()
	if x.waits = l == waiting; !x.waits {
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
