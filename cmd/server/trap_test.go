package main

import (
	"errors"
	"io"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// Linux's commands for fcntl, which other systems refuse.
const setLease, getLease = 1024, 1025

// A trap holds a write lease on an image's file, so a server that opens it waits for the test, for up to 45 seconds.
type trap struct {
	t    *testing.T
	file *os.File
}

func setTrap(t *testing.T, blobs, id string) trap {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's leases on files")
	}
	file, err := os.Open(blobPath(blobs, id))
	must(t, err)
	p := trap{t, file}
	t.Cleanup(p.release)
	eventually(t, "no server has the file open", func() bool {
		_, err := unix.FcntlInt(file.Fd(), setLease, unix.F_WRLCK)
		return err == nil
	})
	return p
}

// sprung reports whether a server is waiting to open the file.
func (p trap) sprung() bool {
	lease, err := unix.FcntlInt(p.file.Fd(), getLease, 0)
	must(p.t, err)
	return lease != unix.F_WRLCK
}

// release may be called again.
func (p trap) release() { _ = p.file.Close() }

// await waits for a server, and puts a copy of the file in its place for any other. The server goes on at release.
func (p trap) await() (release func()) {
	eventually(p.t, "a server opens the file", p.sprung)
	data, err := io.ReadAll(p.file)
	path := p.file.Name()
	must(p.t, errors.Join(err, os.WriteFile(path+".copy", data, 0o600), os.Rename(path+".copy", path)))
	return p.release
}
