package postgres

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// claim returns the user that Postgres must run as, having given it dir. Postgres refuses root;
// anyone else runs it as themselves, which is nil.
func claim(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if stat := info.Sys().(*syscall.Stat_t); stat.Uid != 0 {
		return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}, nil
	}
	owner := unprivilegedUser()
	if err := giveTree(dir, int(owner.Uid), int(owner.Gid)); err != nil {
		return nil, fmt.Errorf("giving %s to user %d, since Postgres does not run as root: %w", dir, owner.Uid, err)
	}
	return owner, nil
}

func unprivilegedUser() *syscall.Credential {
	for _, name := range []string{"postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
		if uidErr == nil && gidErr == nil && uid != 0 {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		}
	}
	const overflowID = 65534
	return &syscall.Credential{Uid: overflowID, Gid: overflowID}
}

// giveTree changes dir itself last, so that an interrupted change is taken up again.
func giveTree(dir string, uid, gid int) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return root.Lchown(path, uid, gid)
	})
	if err != nil {
		return err
	}
	return os.Chown(dir, uid, gid)
}
