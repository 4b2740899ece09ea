//go:build !linux

package postgres

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// aliasPrefix begins every path by which our Postgres knows its folder.
const aliasPrefix = "/tmp/subband-postgres-"

// newAlias names dir by a link whose path is short enough for a socket.
func newAlias(dir string) (alias, error) {
	link := aliasPrefix + rand.Text()
	if err := os.Symlink(dir, link); err != nil {
		return alias{}, err
	}
	return alias{ours: link, theirs: link, release: func() error { return os.Remove(link) }}, nil
}

// runTethered runs cmd, which gets SIGINT if this process dies first: a shell waits for the end
// of a pipe that only we hold open.
func runTethered(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	watcher := exec.Command("/bin/sh", "-c", `read -r _; kill -INT "$0"`, strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	defer func() {
		_ = watcher.Process.Kill()
		_ = watcher.Wait()
	}()
	return cmd.Wait()
}
