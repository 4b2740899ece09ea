package device

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestClocksAreHeldOnlyOnCardsThatOthersCanStillUse(t *testing.T) {
	library, calls := filepath.Join(t.TempDir(), "cuda.so"), filepath.Join(t.TempDir(), "calls")
	t.Setenv("CUDA_CALLS", calls)
	held, release := holdContexts(library)
	if release(); held != 0 {
		t.Errorf("%d cards are held without the library", held)
	}
	fixture.SharedLibrary(t, "testdata/cuda.c", library)
	held, release = holdContexts(library)
	release()
	if got, err := os.ReadFile(calls); held != 1 || string(got) != "retain 10\nrelease 10\n" {
		t.Errorf("%d cards were held, by the calls %q (%v)", held, got, err)
	}
}
