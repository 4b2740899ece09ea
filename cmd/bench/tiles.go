package main

import (
	"context"
	"errors"
	"fmt"
	"image/jpeg"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"text/tabwriter"
	"time"
)

const (
	tileSide = 512
	// tilesAcross squared tiles are spread over the scene, and each is timed tilePasses times.
	tilesAcross, tilePasses = 5, 8
	// viewerRequests is how many a browser makes of one host at once.
	viewerRequests = 6
)

type tileBench struct {
	*client
	scene struct {
		ID            string
		Width, Height int
	}
	table io.Writer
}

// timeTiles prints how long warm IIIF tiles of classic-scene take, from an idle server and beside a large job.
func timeTiles(ctx context.Context, s settings, out io.Writer) (err error) {
	set, err := load(s.folder, workload{name: "classic-scene"})
	if err != nil {
		return err
	}
	scene, err := os.ReadFile(set.paths[0])
	if err != nil {
		return err
	}
	data, err := os.MkdirTemp("", "subband-bench")
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer func() { err = errors.Join(err, table.Flush(), os.RemoveAll(data)) }()
	b := &tileBench{table: table}
	if b.client, err = startService(ctx, data); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.stop()) }()
	if err := b.call("POST", "/v1/images", [][]byte{scene}, &b.scene); err != nil {
		return err
	}
	_, _ = fmt.Fprintln(table, "\n512x512 IIIF tiles of classic-scene\tmedian ms\tp95 ms\tbackend\ttarget") // Flush reports a failure.
	if err := errors.Join(b.measure("first time", 1, 1, ""), b.measure("warm", tilePasses, 1, "")); err != nil {
		return err
	}
	return b.besideAJob()
}

func (b *tileBench) besideAJob() error {
	var large struct {
		ID, State    string
		Done, Failed int
	}
	if err := b.call("POST", "/v1/jobs", statsJob(slices.Repeat([]string{b.scene.ID}, 10_000)), &large); err != nil {
		return err
	}
	for large.State == "queued" {
		time.Sleep(20 * time.Millisecond)
		if err := b.call("GET", "/v1/jobs/"+large.ID, nil, &large); err != nil {
			return err
		}
	}
	start := time.Now()
	err := errors.Join(
		b.measure("warm, beside a large job", tilePasses, 1, "p95 100 ms"),
		b.measure(fmt.Sprint("the same, ", viewerRequests, " at once"), tilePasses, viewerRequests, ""),
		b.call("POST", "/v1/jobs/"+large.ID+"/cancel", nil, &large))
	if err == nil && (large.State != "cancelled" || large.Failed > 0) {
		return fmt.Errorf("the large job did not run until the tiles were done: %+v", large)
	}
	_, _ = fmt.Fprintf(b.table, "the job did %d scenes in %.1f s\t\t\t\t\n", large.Done, time.Since(start).Seconds())
	return err
}

func (b *tileBench) measure(name string, passes, atOnce int, target string) error {
	var mu sync.Mutex
	backends := map[string]int{}
	times, err := timeEach(passes*tilesAcross*tilesAcross, atOnce, func(i int) error {
		backend, err := b.getTile(i%tilesAcross, i/tilesAcross%tilesAcross)
		mu.Lock()
		defer mu.Unlock()
		backends[backend]++
		return err
	})
	if err == nil {
		_, _ = fmt.Fprintf(b.table, "%s\t%.1f\t%.1f\t%d gpu, %d cpu\t%s\n", name, percentile(times, 50), percentile(times, 95), backends["gpu"], backends["cpu"], target)
	}
	return err
}

func (b *tileBench) getTile(column, row int) (backend string, err error) {
	place := func(i, length int) int { return length / tileSide * i / tilesAcross * tileSide }
	url := fmt.Sprintf("%s/iiif/3/%s/%d,%d,%d,%[5]d/max/0/default.jpg", b.url, b.scene.ID, place(column, b.scene.Width), place(row, b.scene.Height), tileSide)
	response, err := b.Get(url)
	if err != nil {
		return "", err
	}
	tile, err := jpeg.DecodeConfig(response.Body)
	if response.StatusCode != http.StatusOK || err != nil || tile.Width != tileSide || tile.Height != tileSide {
		err = fmt.Errorf("%s: %s, with a picture of %dx%d", url, response.Status, tile.Width, tile.Height)
	}
	_, readErr := io.Copy(io.Discard, response.Body)
	return response.Header.Get("Subband-Backend"), errors.Join(err, readErr, response.Body.Close())
}
