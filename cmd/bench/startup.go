package main

import (
	"fmt"
	"net/url"
	"slices"
	"time"
)

// upload stores the files as if they were new, so that no cache has met them.
func (b *serviceBench) upload(files [][]byte) ([]string, error) {
	images := make([]string, len(files))
	_, _, err := timeEach(len(images), crowd, rowLimit, func(i int) error {
		return b.call("POST", "/v1/images", unseen(files[i]), &struct{ ID *string }{&images[i]})
	})
	return images, err
}

func (b *serviceBench) uploadScene() (id string, err error) {
	images, err := b.upload(b.scene.files)
	return images[0], err
}

// coldScene times a request for a newly stored copy of the scene.
func (b *serviceBench) coldScene(query url.Values, answer any) (time.Duration, error) {
	scene, err := b.uploadScene()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	err = b.call("GET", "/v1/images/"+scene+"/stats?"+query.Encode(), nil, answer)
	return time.Since(start), err
}

func (b *serviceBench) ratioRow(name string, most float64, took, other time.Duration) {
	b.row(name, fmt.Sprintf("%g times", most), fmt.Sprintf("%.1f ms for %.1f, %.2f times", milliseconds(took), milliseconds(other), took.Seconds()/other.Seconds()))
}

// firstWork sets the server's first request and first job beside the median of three later cold ones.
func (b *serviceBench) firstWork() error {
	for _, kind := range []struct {
		name string
		cold func() (time.Duration, error)
	}{
		{"the first request, to a later one", func() (time.Duration, error) {
			var result statistics
			took, err := b.coldScene(nil, &result)
			if samples, sum := result.totals(); err == nil {
				err = b.scene.checkSum(sum, b.scene.sum, samples)
			}
			return took, err
		}},
		{"the first job, to a later one", func() (time.Duration, error) {
			images, err := b.upload(b.tiles.files)
			if err != nil {
				return 0, err
			}
			took, _, err := b.runJob(statsJob(images))
			return took, err
		}},
	} {
		times := make([]time.Duration, 4)
		for i := range times {
			b.deadline = time.Now().Add(rowLimit)
			var err error
			if times[i], err = kind.cold(); err != nil {
				return err
			}
		}
		slices.Sort(times[1:])
		b.ratioRow(kind.name, 1.5, times[0], times[2])
	}
	return nil
}

// expressionMedian sets the median of an expression beside the expression alone.
func (b *serviceBench) expressionMedian() error {
	const expression = "(b1-1000)/(b1+1000)"
	for _, backend := range b.backends {
		query := url.Values{"expression": {expression}, "backend": {backend}}
		cold := func() (time.Duration, error) { return b.coldScene(query, nil) }
		alone, err := b.bestOf(cold)
		if err != nil {
			return err
		}
		query.Set("percentiles", "50")
		median, err := b.bestOf(cold)
		if err != nil {
			return err
		}
		b.ratioRow("an expression's median, "+backend, 1.4, median, alone)
	}
	return nil
}
