package gpu

import (
	"testing"

	"github.com/subband-dev/subband/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m, func() {}) }
