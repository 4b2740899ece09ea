package device

import (
	"os"
	"os/exec"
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
	if output, err := exec.Command(fixture.Tool(t, "cc"), "-shared", "-fPIC", "-o", library, "testdata/cuda.c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	held, release = holdContexts(library)
	release()
	if got, err := os.ReadFile(calls); held != 1 || string(got) != "retain 10\nrelease 10\n" {
		t.Errorf("%d cards were held, by the calls %q (%v)", held, got, err)
	}
}
