// Package leaks fails a package's tests if they leave goroutines running.
package leaks

import (
	"net/http"
	"testing"

	"go.uber.org/goleak"
)

// Main is a TestMain. After the tests it calls stop, for what they share.
func Main(m *testing.M, stop func()) {
	goleak.VerifyTestMain(stopping{m, stop},
		// A client's idle connection lasts as long as its server's side does, and is no leak of ours.
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

type stopping struct {
	*testing.M
	stop func()
}

func (s stopping) Run() int {
	defer http.DefaultClient.CloseIdleConnections()
	defer s.stop()
	return s.M.Run()
}
