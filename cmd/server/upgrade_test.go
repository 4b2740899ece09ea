package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/subband-dev/subband/internal/storage/postgres"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
)

// Each release adds its own folder, and leaves the earlier ones as they are:
//
//	go test ./cmd/server -run TestBackupAndRestore -keep-backup testdata/NAME
var keepBackup = flag.String("keep-backup", "", "the new `folder` in which TestBackupAndRestore leaves its backup")

// A backup's folder holds database.sql, blobs, and this as answers.json.
type backedUp struct {
	Answers map[string]any // by path: the JSON that a GET gave, or the SHA-256 of any other body
	Image   string         // fixture.HTLossless
	Queued  string         // a job of two items of it, that had not begun
}

func postgresTool(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	folder, _, err := postgres.Find(t.Context(), t.TempDir())
	must(t, err)
	initdb, err := filepath.EvalSymlinks(filepath.Join(folder, "initdb"))
	must(t, err)
	cmd := exec.Command(filepath.Join(filepath.Dir(initdb), name), args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	must(t, err)
	return out
}

func (n *node) content(path string) (content any) {
	n.t.Helper()
	body := n.get(path).body
	if json.Unmarshal(body, &content) != nil {
		return fmt.Sprintf("%x", sha256.Sum256(body))
	}
	return content
}

// backUp writes a little of every kind of data, and copies it from under a running server.
func backUp(t *testing.T, folder string) {
	flags, databaseURL, blobs := cluster(t)
	n := start(t, flags...)
	first := n.want(http.StatusOK, "POST /v1/stats?name=first.j2c", fixture.Read(t, fixture.HTLossless))
	small := n.upload(fixture.Checkerboard)
	array := n.want(http.StatusCreated, "POST /v1/images?dtype=float32", []byte("\x00\x00\x80\x3f\x00\x00\x20\x40")).ID
	stats := "/v1/jobs/" + n.want(http.StatusAccepted, "POST /v1/jobs", fmt.Appendf(nil, `{"kind": "stats", "options": {"percentiles": [50]},
		"inputs": [{"image": %q, "region": [1, 2, 30, 40]}, {"image": %q}, {"image": %q}, {"image": "%064d"}]}`, small, small, array, 0)).ID
	decode, validate := n.submit("decode", small), n.submit("validate", small)
	n.finish(stats, 3, 1)
	n.finish(decode, 1, 0)
	n.finish(validate, 1, 0)
	n.stop(syscall.SIGTERM)

	n = start(t, append(flags, "--role", "api")...)
	b := backedUp{map[string]any{}, first.Image, n.submit("stats", first.Image, first.Image)}
	for _, path := range []string{"/v1/images", "/v1/images/" + array + "/pixels?format=raw", "/v1/jobs/" + first.Job + "/items",
		stats, stats + "/items", decode + "/items/0/pixels", validate + "/items"} {
		b.Answers[path] = n.content(path)
	}
	// These lines would tie the dump to one version of Postgres.
	dump := regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|SET transaction_timeout.*|)\n`).
		ReplaceAll(postgresTool(t, "pg_dump", "--no-owner", databaseURL), nil)
	answers, err := json.MarshalIndent(b, "", " ")
	must(t, errors.Join(err, os.CopyFS(filepath.Join(folder, "blobs"), os.DirFS(blobs)),
		os.WriteFile(filepath.Join(folder, "database.sql"), dump, 0o644), os.WriteFile(filepath.Join(folder, "answers.json"), answers, 0o644)))
}

func restore(t *testing.T, folder string) {
	flags, databaseURL, blobs := cluster(t)
	var b backedUp
	answers, err := os.ReadFile(filepath.Join(folder, "answers.json"))
	must(t, errors.Join(err, json.Unmarshal(answers, &b), os.CopyFS(blobs, os.DirFS(filepath.Join(folder, "blobs")))))
	postgresTool(t, "psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", filepath.Join(folder, "database.sql"), databaseURL)
	postgrestest.Exec(t, databaseURL, "UPDATE river_job SET scheduled_at = least(scheduled_at, now())") // This clock may be behind that one.

	n, want := start(t, flags...), firstBand(t, fixture.HTLossless)
	for path, then := range b.Answers {
		if now := n.content(path); !extends(now, then) {
			t.Errorf("%s gives\n%v\nand gave\n%v", path, now, then)
		}
	}
	wantBand(t, "the job that was queued", n.finish(b.Queued, 2, 0).Pooled.Bands, want.times(2))
	wantBand(t, "a new job", n.finish(n.submit("stats", b.Image, b.Image), 2, 0).Pooled.Bands, want.times(2))
	n.upload(fixture.HTTiled)
	for _, image := range n.get("/v1/images").Images { // Each deletion pools the old tallies again.
		n.want(http.StatusNoContent, "DELETE /v1/images/"+image.ID, nil)
	}
	if left, _ := filepath.Glob(filepath.Join(blobs, "[io]*", "*", "*")); len(left) > 0 {
		t.Errorf("deleting every image left %q", left)
	}
}

// extends lets a later version add members to an object.
func extends(now, then any) bool {
	switch then := then.(type) {
	case map[string]any:
		members, _ := now.(map[string]any)
		for name, value := range then {
			if member, ok := members[name]; !ok || !extends(member, value) {
				return false
			}
		}
		return members != nil
	case []any:
		list, _ := now.([]any)
		return slices.EqualFunc(list, then, extends)
	}
	return now == then
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	folder := cmp.Or(*keepBackup, t.TempDir())
	backUp(t, folder)
	restore(t, folder)
}

func TestDataOfEarlierReleases(t *testing.T) {
	t.Parallel()
	releases, err := os.ReadDir("testdata")
	fixture.Need(t, "the checkout", err)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) { restore(t, filepath.Join("testdata", release.Name())) })
	}
}
