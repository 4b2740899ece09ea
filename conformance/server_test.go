package conformance

import (
	"errors"
	"net/http"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type testServer struct{ url string }

func startServer(t *testing.T) testServer {
	return testServer{servertest.Start(t, servertest.Config{})}
}

type device struct {
	Name, Kind string
	Memory     struct{ Budget, Used int64 }
}

// adapter returns the first device, and Needs it to be an adapter.
func (s testServer) adapter(t *testing.T) device {
	t.Helper()
	var list struct{ Devices []device }
	requestJSON(t, http.MethodGet, s.url+"/v1/devices", nil, &list)
	if list.Devices[0].Kind == "cpu" {
		fixture.Need(t, "a GPU or a software adapter", errors.New("the server lists only the CPU"))
	}
	return list.Devices[0]
}

// onEachBackend runs check on the CPU, and then strictly on an adapter.
func (s testServer) onEachBackend(t *testing.T, check func(t *testing.T, backend string)) {
	t.Run("cpu", func(t *testing.T) { check(t, "cpu") })
	t.Run("gpu", func(t *testing.T) {
		s.adapter(t)
		check(t, "gpu")
	})
}
