package cli

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestMoreFilesThanDescriptors(t *testing.T) {
	large := append(fixture.Blank(8, 8, 1, 0), make([]byte, wholeBytes)...)
	files := map[string][]byte{}
	for i := range 150 {
		files[fmt.Sprintf("set/%d.j2k", i)] = large
	}
	inFolder(t, files)
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 128, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	call(t, 0, "info", "set")
}

func TestAReplacedFileIsNotReadOn(t *testing.T) {
	inFolder(t, map[string][]byte{"a": []byte("old"), "b": []byte("new")})
	info, err := os.Stat("a")
	must(t, err)
	must(t, os.Rename("b", "a"))
	if _, err := (reopened{"a", info}).ReadAt(make([]byte, 1), 0); err == nil {
		t.Error("the other file was read")
	}
}
