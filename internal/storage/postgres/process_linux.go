package postgres

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// aliasPrefix begins every path by which our Postgres knows its folder.
const aliasPrefix = "/proc/self/fd/"

// newAlias names dir by an open descriptor. Such a path is short enough for a socket, and passes
// through none of the parent folders, which may be closed to the user that runs Postgres.
func newAlias(dir string) (alias, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return alias{}, err
	}
	return alias{
		ours:    fmt.Sprint(aliasPrefix, folder.Fd()),
		theirs:  aliasPrefix + "3", // the first of exec.Cmd.ExtraFiles
		release: folder.Close,
	}, nil
}

// runTethered runs cmd, which gets SIGINT if this process dies first.
func runTethered(cmd *exec.Cmd) error {
	// The kernel signals when the thread that started the child ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr.Pdeathsig = syscall.SIGINT
	return cmd.Run()
}
