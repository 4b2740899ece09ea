package engine_test

import (
	"testing"

	"github.com/subband-dev/subband/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m, func() { sharedEngine().Close() }) }
