package api

import (
	"io"
	"net/http"
	"time"
)

const (
	// stallLimit is how long a client may send or take nothing in the middle of a body.
	stallLimit = time.Minute
	// lingerLimit is how long the rest of a refused upload is read and dropped.
	lingerLimit = 10 * time.Second
	writeBytes  = 256 << 10
)

// An exchange watches both bodies of one request: how far they have got, and that they keep moving.
// Deadlines are a safeguard, so a connection that cannot take one is served without.
type exchange struct {
	http.ResponseWriter
	control *http.ResponseController
	request *http.Request // reads its body through the exchange
	body    io.Reader

	reading, readAll, answering bool
}

func newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{ResponseWriter: w, control: http.NewResponseController(w), body: r.Body, readAll: r.ContentLength == 0}
	x.request = r.WithContext(r.Context())
	x.request.Body = io.NopCloser(x)
	return x
}

func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *exchange) Read(p []byte) (int, error) {
	if x.readAll {
		return 0, io.EOF
	}
	x.reading = true
	_ = x.control.SetReadDeadline(time.Now().Add(stallLimit))
	n, err := x.body.Read(p)
	if x.readAll = err == io.EOF; x.readAll {
		_ = x.control.SetReadDeadline(time.Time{})
	}
	return n, err
}

func (x *exchange) WriteHeader(status int) {
	x.answering = true
	x.ResponseWriter.WriteHeader(status)
}

func (x *exchange) Write(p []byte) (written int, err error) {
	x.answering = true
	for written < len(p) && err == nil {
		_ = x.control.SetWriteDeadline(time.Now().Add(stallLimit))
		var n int
		n, err = x.ResponseWriter.Write(p[written:min(written+writeBytes, len(p))])
		written += n
	}
	return written, err
}

// refuse answers with a problem at once. Many clients read no answer until they have sent their
// whole body, and would see only a broken pipe if it were not taken off their hands.
func (x *exchange) refuse(p *problem) {
	sending := !x.readAll && (x.reading || x.request.Header.Get("Expect") == "")
	if sending {
		x.Header().Set("Connection", "close")
		_ = x.control.EnableFullDuplex()
	}
	x.Header().Del("Content-Disposition")
	if writeBody(x, p.Status, "application/problem+json", p) == nil && sending && x.control.Flush() == nil {
		_ = x.control.SetReadDeadline(time.Now().Add(lingerLimit))
		_, _ = io.Copy(io.Discard, x.body)
	}
}
