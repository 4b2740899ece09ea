package api

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

const (
	// leastProgress is what a client must send or take of a body in each ClientTimeout.
	leastProgress = 32 << 10
	// lingerLimit is how long the rest of a refused upload is read and dropped.
	lingerLimit = 10 * time.Second
)

// An exchange watches both bodies of one request: how far they have got, and that they keep moving.
// Deadlines are a safeguard, so a connection that cannot take one is served without.
type exchange struct {
	http.ResponseWriter
	control *http.ResponseController
	body    io.Reader
	prefix  string
	timeout time.Duration
	end     time.Time // of the whole request, if it has a limit

	waits bool // the request is in the waiting lane
	queue queuePlace

	waited   time.Duration // for the bytes in progress
	progress int

	reading, readAll bool
	stalled, left    bool // the client

	credentials credentials

	status  int
	failure error
	problem *problem // that tells of the failure
}

// exchangeOf finds the exchange that observe put beneath every handler's writer.
func exchangeOf(w http.ResponseWriter) *exchange {
	for {
		if x, ok := w.(*exchange); ok {
			return x
		}
		w = w.(interface{ Unwrap() http.ResponseWriter }).Unwrap()
	}
}

func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *exchange) deadline(patience time.Duration) time.Time {
	if t := time.Now().Add(patience); x.end.IsZero() || t.Before(x.end) {
		return t
	}
	return x.end
}

func (x *exchange) Read(p []byte) (int, error) {
	if x.readAll {
		return 0, io.EOF
	}
	x.reading = true
	start := time.Now()
	_ = x.control.SetReadDeadline(x.deadline(x.timeout - x.waited))
	n, err := x.body.Read(p)
	if x.waited, x.progress = x.waited+time.Since(start), x.progress+n; x.progress >= leastProgress {
		x.waited, x.progress = 0, 0
	}
	if x.readAll = err == io.EOF; x.readAll {
		_ = x.control.SetReadDeadline(time.Time{})
		x.queue.enter()
	}
	x.stalled = x.stalled || errors.Is(err, os.ErrDeadlineExceeded)
	return n, err
}

func (x *exchange) WriteHeader(status int) {
	x.status = cmp.Or(x.status, status)
	x.queue.leave()
	if !x.readAll && !x.reading {
		// The server reads what a handler leaves of a body, and would wait for it for ever.
		_ = x.control.SetReadDeadline(time.Now().Add(x.timeout))
	}
	x.ResponseWriter.WriteHeader(status)
}

func (x *exchange) Write(p []byte) (written int, err error) {
	if x.status == 0 {
		x.WriteHeader(http.StatusOK)
	}
	for written < len(p) && err == nil {
		_ = x.control.SetWriteDeadline(x.deadline(x.timeout))
		var n int
		n, err = x.ResponseWriter.Write(p[written:min(written+8*leastProgress, len(p))])
		written += n
	}
	// Over HTTP/2 a deadline ends even a stream that is idle. What is buffered leaves at the next flush.
	_ = x.control.SetWriteDeadline(time.Time{})
	return written, err
}

// FlushError is what http.ResponseController calls.
func (x *exchange) FlushError() error {
	_, _ = x.Write(nil)
	_ = x.control.SetWriteDeadline(x.deadline(x.timeout))
	defer func() { _ = x.control.SetWriteDeadline(time.Time{}) }()
	return x.control.Flush()
}

// finish bounds the server's own last flush.
func (x *exchange) finish() { _ = x.control.SetWriteDeadline(time.Now().Add(x.timeout)) }

// refuse answers with the problem at once. Many clients read no answer until they have sent their
// whole body, and would see only a broken pipe if it were not taken off their hands.
func (x *exchange) refuse(r *http.Request) {
	x.end = time.Time{}
	sending := !x.readAll && (x.reading || r.Header.Get("Expect") == "")
	if sending && r.ProtoMajor == 1 {
		x.Header().Set("Connection", "close")
		_ = x.control.EnableFullDuplex()
	}
	x.Header().Del("Content-Disposition")
	if writeBody(x, x.problem.Status, "application/problem+json", x.problem) == nil && sending && !x.stalled && x.FlushError() == nil {
		_ = x.control.SetReadDeadline(time.Now().Add(min(lingerLimit, x.timeout)))
		_, _ = io.Copy(io.Discard, x.body)
	}
}
