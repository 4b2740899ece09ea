package main

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// bestOf gives the least time of run in a few rounds, after one that makes buffers and kernels.
func (b *serviceBench) bestOf(run func() (time.Duration, error)) (time.Duration, error) {
	best := time.Duration(math.MaxInt64)
	for round := range b.rounds + 1 {
		b.deadline = time.Now().Add(rowLimit)
		runtime.GC()
		took, err := run()
		if err != nil {
			return 0, err
		}
		if round > 0 {
			best = min(best, took)
		}
	}
	return best, nil
}

func timed(run func() error) (time.Duration, error) {
	start := time.Now()
	err := run()
	return time.Since(start), err
}

// storedTar sets a tar of new tiles beside writing and syncing each of its files in turn.
func (b *serviceBench) storedTar() error {
	bare, err := b.bestOf(func() (time.Duration, error) {
		folder, err := os.MkdirTemp(b.data, "members")
		if err != nil {
			return 0, err
		}
		return timed(func() error {
			for i, data := range b.tiles.files {
				if err := writeDurably(filepath.Join(folder, fmt.Sprint(i)), data); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	took, err := b.bestOf(func() (time.Duration, error) {
		archive, err := unseenTar(b.tiles.files)
		if err != nil {
			return 0, err
		}
		var stored struct{ Images []struct{} }
		took, err := timed(func() error { return b.call("POST", "/v1/images", [][]byte{archive}, &stored) })
		if err == nil && len(stored.Images) != len(b.tiles.files) {
			err = fmt.Errorf("%d files of %d were stored", len(stored.Images), len(b.tiles.files))
		}
		return took, err
	})
	if err == nil {
		b.ratioRow("a tar of ht-tiles, to bare writes", 2, took, bare)
	}
	return err
}

func writeDurably(path string, data []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

func unseenTar(files [][]byte) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for i, file := range files {
		data := bytes.Join(unseen(file), nil)
		if err := w.WriteHeader(&tar.Header{Name: fmt.Sprintf("%04d.j2c", i), Mode: 0o644, Size: int64(len(data))}); err != nil {
			return nil, err
		}
		if _, err := w.Write(data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}

// sceneFormats sets the scene's compressed formats beside its npy.
func (b *serviceBench) sceneFormats() error {
	scene, err := b.uploadScene()
	if err != nil {
		return err
	}
	var answer bytes.Buffer
	timeFormat := func(query string) (time.Duration, error) {
		took, err := b.bestOf(func() (time.Duration, error) {
			return timed(func() error { return b.fetch("GET", "/v1/images/"+scene+"/pixels?"+query, nil, &answer) })
		})
		if err != nil {
			return 0, err
		}
		var readBack statistics
		if err := b.call("POST", "/v1/stats?store=false&backend=cpu", [][]byte{answer.Bytes()}, &readBack); err != nil {
			return 0, err
		}
		samples, sum := readBack.totals()
		return took, b.scene.checkSum(sum, b.scene.sum, samples)
	}
	npy, err := timeFormat("format=npy")
	if err != nil {
		return err
	}
	for _, format := range []struct{ name, query string }{
		{"PNG", "format=png"}, {"Deflate", "format=tiff&compress=deflate"}, {"zstd", "format=tiff&compress=zstd"},
	} {
		took, err := timeFormat(format.query)
		if err != nil {
			return fmt.Errorf("%s: %w", format.name, err)
		}
		b.ratioRow("the scene as "+format.name+", to its npy", 3, took, npy)
	}
	return nil
}

// fields gives a square of octagons as GeoJSON. Each is about 60 pixels across, and none touches another.
func fields(across int, pitch float64) map[string]any {
	const corners = 8
	random, features := rand.New(rand.NewPCG(1, 1)), make([]any, across*across)
	for i := range features {
		ring := make([][2]float64, corners+1)
		for k := range corners {
			radius := 27 + 6*random.Float64()
			sin, cos := math.Sincos(2 * math.Pi * (float64(k) + random.Float64()/2) / corners)
			x, y := (float64(i%across)+0.5)*pitch+radius*cos, (float64(i/across)+0.5)*pitch+radius*sin
			ring[k] = [2]float64{math.Round(x*1e3) / 1e3, math.Round(y*1e3) / 1e3}
		}
		ring[corners] = ring[0]
		features[i] = map[string]any{"type": "Feature", "properties": map[string]any{"name": fmt.Sprint("field ", i)},
			"geometry": map[string]any{"type": "Polygon", "coordinates": []any{ring}}}
	}
	return map[string]any{"type": "FeatureCollection", "features": features}
}

// fieldsJob sets a job with fields all over a new copy of the scene beside one without. The whole scene has 10,000.
func (b *serviceBench) fieldsJob() error {
	const pitch = 109.8
	var scene struct{ Width float64 }
	if err := b.call("POST", "/v1/images", b.scene.files, &scene); err != nil {
		return err
	}
	across := int(math.Round(scene.Width / pitch))
	var last job
	timeJob := func(options map[string]any) (time.Duration, error) {
		return b.bestOf(func() (took time.Duration, err error) {
			id, err := b.uploadScene()
			if err != nil {
				return 0, err
			}
			body, err := json.Marshal(map[string]any{"kind": "stats", "options": options, "inputs": []any{map[string]string{"image": id}}})
			if err != nil {
				return 0, err
			}
			last, took, err = b.awaitJob([][]byte{body})
			return took, err
		})
	}
	plain, err := timeJob(map[string]any{})
	if err != nil {
		return err
	}
	took, err := timeJob(map[string]any{"zones": fields(across, scene.Width/float64(across))})
	if err != nil {
		return err
	}
	b.ratioRow(fmt.Sprint(across*across, " fields, to plain statistics"), 4, took, plain)
	return b.checkFields(last, across*across)
}

// checkFields wants the fields' samples to add up to those of their union, which is scanned by itself.
func (b *serviceBench) checkFields(j job, count int) error {
	var page struct {
		Items []struct{ Result struct{ Zones []statistics } }
	}
	if err := b.call("GET", "/v1/jobs/"+j.ID+"/items", nil, &page); err != nil {
		return err
	}
	var all statistics
	for _, item := range page.Items {
		for _, field := range item.Result.Zones {
			all.Bands = append(all.Bands, field.Bands...)
		}
	}
	_, sum := all.totals()
	if _, united := j.Pooled.totals(); len(all.Bands) != count || sum != united {
		return fmt.Errorf("%d fields of %d sum to %d, and their union to %d", len(all.Bands), count, sum, united)
	}
	return nil
}
