package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"syscall"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/web"
)

var statuses = map[fault.Code]int{
	fault.InvalidRequest:     http.StatusBadRequest,
	fault.Unauthorized:       http.StatusUnauthorized,
	fault.Forbidden:          http.StatusForbidden,
	fault.NotFound:           http.StatusNotFound,
	fault.SourceChanged:      http.StatusConflict,
	fault.TooLarge:           http.StatusRequestEntityTooLarge,
	fault.UnsupportedFormat:  http.StatusUnsupportedMediaType,
	fault.Malformed:          http.StatusUnprocessableEntity,
	fault.Truncated:          http.StatusUnprocessableEntity,
	fault.UnsupportedFeature: http.StatusUnprocessableEntity,
	fault.GPUUnsupportedOp:   http.StatusUnprocessableEntity,
	fault.GPUVRAMExceeded:    http.StatusUnprocessableEntity,
	fault.QueueFull:          http.StatusTooManyRequests,
	fault.StorageDamaged:     http.StatusInternalServerError,
	fault.GPUNoDevice:        http.StatusServiceUnavailable,
	fault.GPURuntimeError:    http.StatusServiceUnavailable,
	fault.Unavailable:        http.StatusServiceUnavailable,
}

// problem is an RFC 9457 body. With the type about:blank, the title is the status's own.
type problem struct {
	Type   string     `json:"type"`
	Title  string     `json:"title"`
	Status int        `json:"status"`
	Code   fault.Code `json:"code"`
	Detail string     `json:"detail"`
}

func newProblem(status int, code fault.Code, detail string) *problem {
	return &problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

// statusError gives a fault another status than its code's.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

// problemOf describes err to a program.
func problemOf(err error) *problem { return describe(err, forPrograms) }

// problemFor describes err to whoever made the request: a program, or a person at a page.
func problemFor(ctx context.Context, err error) *problem {
	if isForPage(ctx) {
		return describe(err, web.Advise)
	}
	return problemOf(err)
}

// describe has advise join a cause to its way out. An error without a code is not the client's doing,
// and its text is for the log alone.
func describe(err error, advise func(cause string, remedy fault.Remedy) string) *problem {
	known, ok := errors.AsType[*fault.Error](err)
	if !ok && errors.Is(err, syscall.ENOSPC) {
		return newProblem(http.StatusServiceUnavailable, fault.Unavailable, "the server's disk is full: try again once room is made")
	} else if !ok {
		return newProblem(http.StatusServiceUnavailable, fault.Unavailable,
			"the trouble is the server's, most often its database or storage: try again shortly, and see /readyz and its log")
	}
	status, detail := statuses[known.Code], err.Error()
	if special, ok := errors.AsType[statusError](err); ok {
		status = special.status
	}
	if known.Code == fault.Unavailable {
		detail = known.Detail
	}
	return newProblem(status, known.Code, advise(detail, known.Remedy))
}

// waysOut words the remedies that are not a limit's setting.
var waysOut = map[fault.Remedy]string{
	"":               "",
	fault.SendBinary: "; with curl, use --data-binary @FILE",
	fault.SendArchive: "; send an archive of images as the body of POST /v1/images, and ask about them with POST /v1/jobs, " +
		"or add stack=true if it is one DICOM series",
	fault.SendToken:  ": send the server's --token as the header `Authorization: Bearer TOKEN`",
	fault.StoreImage: ": upload the file with POST /v1/images, and use the id in the answer",
	fault.ListJobs:   ": GET /v1/jobs lists them",
	fault.FollowNext: ": use the `next` of an earlier page",
	fault.ImportRoot: " (the server's --import-root names each root)",
}

func forPrograms(cause string, remedy fault.Remedy) string {
	if wayOut, ok := waysOut[remedy]; ok {
		return cause + wayOut
	}
	return cause + " (the server's --" + string(remedy) + " sets the limit)"
}

// endpoint holds a handler to the limits of its lane, and turns its error into a problem.
type endpoint struct {
	server *server
	lane   lane
	handle func(http.ResponseWriter, *http.Request) error
}

func (s *server) serve(l lane, handle func(http.ResponseWriter, *http.Request) error) endpoint {
	return endpoint{s, l, handle}
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := exchangeOf(w)
	if x.failure = catchingPanics(func() error { return e.server.withinLimits(w, r, e.lane, e.handle) }); x.failure == nil {
		return
	}
	x.problem = problemFor(r.Context(), x.failure)
	x.left = r.Context().Err() != nil && !x.stalled
	if x.status != 0 {
		panic(http.ErrAbortHandler) // Only a broken connection can now say that the body is not whole.
	}
	if x.problem.Code == fault.Unavailable || x.problem.Code == fault.QueueFull {
		w.Header().Set("Retry-After", "1")
	}
	if isNavigation(r) && !e.server.ProbesOnly {
		e.server.showProblem(w, r, x.problem)
	} else {
		x.refuse(r)
	}
}

func catchingPanics(handle func() error) (err error) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it the same way
			panic(cause)
		} else if cause != nil {
			bug := fault.New(fault.Unavailable, "the server met a bug, which its log describes: please report it")
			err = statusError{http.StatusInternalServerError, fmt.Errorf("%w: %v\n%s", bug, cause, debug.Stack())}
		}
	}()
	return handle()
}
