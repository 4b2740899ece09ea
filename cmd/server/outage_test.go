package main

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/relay"
)

var smallDisk = flag.String("small-disk", "", "a `folder` on a file system of some 100 MB, which TestAFullDisk fills")

// refusesAndResumes takes a node through an outage.
func refusesAndResumes(n *node, reason string, begin func() (end func())) {
	n.t.Helper()
	file, end := fixture.Read(n.t, fixture.HTTiled), begin()
	defer end()
	n.awaitReason(reason)
	if a := n.want(http.StatusServiceUnavailable, "POST /v1/stats", file); a.Code != "unavailable" || a.header.Get("Retry-After") == "" {
		n.t.Errorf("during the outage: %s", a.body)
	}
	n.get("/healthz")
	end()
	n.awaitReason("")
	eventually(n.t, "uploads are taken", func() bool { a, _ := n.try("POST /v1/stats", file); return a.Status == http.StatusOK })
	id := n.want(http.StatusOK, "POST /v1/images", file).ID
	wantBand(n.t, "a job afterwards", n.finish(n.submit("stats", id), 1, 0).Pooled.Bands, firstBand(n.t, fixture.HTTiled))
}

func TestPostgresAway(t *testing.T) {
	t.Parallel()
	const password = "not-for-the-log"
	flags, databaseURL, _ := cluster(t)
	config, err := pgconn.ParseConfig(databaseURL)
	must(t, err)
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	link := relay.Start(t, network, address)
	n := start(t, append(flags, "--database-url", fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", config.User, password, link.Address, config.Database))...)

	refusesAndResumes(n, "database", func() func() {
		link.Cut()
		if n.metric("subband_database_up") != 0 {
			t.Error("the metrics have the database up")
		}
		return sync.OnceFunc(link.Mend)
	})
	if !testing.Short() {
		refusesAndResumes(n, "database", func() func() {
			thaw := link.Freeze()
			n.t.Cleanup(thaw)
			// This one is past the door before the silence is noticed.
			if a := n.want(http.StatusServiceUnavailable, "POST /v1/images", fixture.Read(t, fixture.Checkerboard)); !strings.Contains(a.Detail, "does not answer") {
				t.Errorf("an upload that met the silence: %s", a.body)
			}
			return thaw
		})
	}
	if log := n.logged(); strings.Contains(log, password) || !strings.Contains(log, "level=ERROR") {
		t.Error("the log should tell of the outage, and not of the password")
	}
}

func TestAFullDisk(t *testing.T) {
	if *smallDisk == "" {
		t.Skip("needs -small-disk")
	}
	data, err := os.MkdirTemp(*smallDisk, "")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(data)) })
	n := start(t, "--data", data)
	kept := n.want(http.StatusOK, "POST /v1/stats", fixture.Read(t, fixture.HTLossless))
	refusesAndResumes(n, "full", func() func() {
		filler, err := os.Create(filepath.Join(data, "filler"))
		for i := 0; err == nil && i < 1<<18; i++ {
			_, err = filler.Write(make([]byte, 4096))
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk did not fill: %v", err)
		}
		return func() { _, _ = filler.Close(), os.Remove(filler.Name()) }
	})
	wantBand(t, "the earlier job", n.get("/v1/jobs/"+kept.Job).Pooled.Bands, firstBand(t, fixture.HTLossless))
}
