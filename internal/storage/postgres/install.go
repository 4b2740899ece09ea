package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const oldestMajor = 14

// ErrNotInstalled is in the chain of Start's error when the programs that it needs are missing.
var ErrNotInstalled = errors.New("not installed")

// installFolders are searched after PATH, since most packages keep the server's programs off it.
var installFolders = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// An installation is a folder that holds initdb and postgres.
type installation struct {
	folder string
	major  int
}

func candidateFolders() []string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	if prefix := os.Getenv("CONDA_PREFIX"); prefix != "" {
		folders = append(folders, filepath.Join(prefix, "bin"))
	}
	for _, pattern := range installFolders {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		folders = append(folders, matches...)
	}
	return folders
}

// Find tells which programs Start would run for dir, and changes nothing.
func Find(ctx context.Context, dir string) (folder string, major int, err error) {
	if major, err = (&Server{dir: dir}).clusterVersion(); err != nil {
		return "", 0, err
	}
	var owner *syscall.Credential
	if os.Geteuid() == 0 {
		owner = unprivilegedUser()
	}
	found, err := findInstallation(ctx, candidateFolders(), major, owner)
	return found.folder, found.major, err
}

// findInstallation returns one of the given major version, or the newest when major is 0.
// Only those that owner can run count: root's own conda prefix is closed to other users.
func findInstallation(ctx context.Context, folders []string, major int, owner *syscall.Credential) (installation, error) {
	var usable []installation
	var passedOver []string
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(folder, "initdb")); err != nil || !filepath.IsAbs(folder) {
			continue
		}
		found, err := majorVersion(ctx, folder, owner)
		switch {
		case err != nil:
			passedOver = append(passedOver, fmt.Sprintf("%s (%v)", folder, err))
		case found == major || major == 0 && found >= oldestMajor:
			usable = append(usable, installation{folder, found})
		default:
			passedOver = append(passedOver, fmt.Sprintf("%s (version %d)", folder, found))
		}
	}
	if len(usable) == 0 {
		return installation{}, cmp.Or(ctx.Err(), notInstalled(major, passedOver))
	}
	return slices.MaxFunc(usable, func(a, b installation) int { return cmp.Compare(a.major, b.major) }), nil
}

func majorVersion(ctx context.Context, folder string, owner *syscall.Credential) (int, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(folder, "postgres"), "--version")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: owner}
	out, err := cmd.Output()
	if err != nil {
		return 0, err
	}
	match := versionLine.FindSubmatch(out)
	if match == nil {
		return 0, fmt.Errorf("unknown version %q", out)
	}
	return strconv.Atoi(string(match[1]))
}

func notInstalled(major int, passedOver []string) error {
	problem := fmt.Sprintf("PostgreSQL %d or newer", oldestMajor)
	if major != 0 {
		problem = fmt.Sprintf("PostgreSQL %d, which made the data,", major)
	}
	others := ""
	if len(passedOver) > 0 {
		others = " (passed over: " + strings.Join(passedOver, ", ") + ")"
	}
	return fmt.Errorf("%s is %w%s: run `%s`, or name an existing server with --database-url", problem, ErrNotInstalled, others, installCommand(major))
}

func installCommand(major int) string {
	has := func(program string) bool { _, err := exec.LookPath(program); return err == nil }
	named := func(separator string) string {
		if major == 0 {
			return "postgresql"
		}
		return "postgresql" + separator + strconv.Itoa(major)
	}
	switch {
	case runtime.GOOS == "darwin":
		return "brew install postgresql@" + strconv.Itoa(cmp.Or(major, 17))
	case has("apt-get"):
		return "sudo apt-get install " + named("-")
	case has("dnf"):
		return "sudo dnf install " + named("") + "-server"
	}
	return "conda install -c conda-forge " + named("=")
}
