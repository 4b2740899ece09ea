package store_test

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/store"
)

func TestMain(m *testing.M) { postgrestest.Main(m) }

type harness struct {
	*store.Store
	t    *testing.T
	root string
}

func open(t *testing.T) harness {
	h := harness{t: t, root: t.TempDir()}
	blobs, err := blob.Open(h.root)
	h.must(err)
	h.Store, err = store.Open(t.Context(), postgrestest.Database(t), blobs)
	h.must(err)
	t.Cleanup(func() { h.Close(); h.must(blobs.Close()) })
	return h
}

func (h harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h harness) stage(content string) *blob.Staged {
	file, err := h.Blobs().Stage(func(w io.Writer) error { _, err := io.WriteString(w, content); return err })
	h.must(err)
	h.t.Cleanup(file.Discard)
	return file
}

func (h harness) put(content string) string {
	kept, err := h.PutImages(h.t.Context(), []store.Upload{{File: h.stage(content), Info: []byte(`{"width":1}`)}})
	h.must(err)
	return kept[0].ID
}

func (h harness) job(images ...string) string {
	inputs := func(yield func(store.Input, error) bool) {
		for i := 0; i < len(images) && yield(store.Input{Image: images[i]}, nil); i++ {
		}
	}
	job, err := h.CreateJob(h.t.Context(), store.Request{Kind: "stats", Total: len(images), Inputs: inputs, ChunkItems: 256})
	h.must(err)
	return job.ID
}

func (h harness) blobs(folder string) int {
	files, err := filepath.Glob(filepath.Join(h.root, folder, "*", "*"))
	h.must(err)
	return len(files)
}

func (h harness) wantJob(id, state string, done, failed int) store.Job {
	h.t.Helper()
	job, err := h.Job(h.t.Context(), id)
	h.must(err)
	if job.State != state || job.Done != done || job.Failed != failed {
		h.t.Fatalf("job is %s with %d done and %d failed, want %s, %d, %d", job.State, job.Done, job.Failed, state, done, failed)
	}
	return job
}

// flat is the outcome for count pixels of one value.
func flat(index int, image string, count, value int64) store.Outcome {
	findings := analysis.FromMoments(nil, &plan.Selection{Bands: []plan.Band{{Name: "b1"}}}, []moments.Moments{moments.Moments{Count: count}.Shifted(value)})
	return store.Outcome{Index: index, Images: []string{image}, Result: &report.Result{Image: image, Statistics: findings.Statistics()}, Tally: findings.Pool()}
}

func (h harness) pooled(job store.Job) analysis.Band {
	var bands []analysis.Band
	h.must(json.Unmarshal(job.Pooled.Bands, &bands))
	return bands[0]
}

func TestAnItemCountsOnce(t *testing.T) {
	h := open(t)
	image := h.put("a")
	id := h.job(image, image)
	var finishers errgroup.Group
	var written atomic.Int64
	for range 4 {
		outcomes := []store.Outcome{flat(0, image, 1<<40, math.MinInt32), flat(1, image, 1<<40, math.MinInt32+1)}
		outcomes[0].Output = h.stage("pixels")
		finishers.Go(func() error {
			recorded, err := h.Record(t.Context(), id, outcomes)
			written.Add(int64(len(recorded.Outcomes)))
			return err
		})
	}
	h.must(finishers.Wait())
	if n := written.Load(); n != 2 {
		t.Errorf("the finishers were told of %d written outcomes, want 2", n)
	}
	band := h.pooled(h.wantJob(id, "succeeded", 2, 0))
	if band.Count != 1<<41 || band.Sum != "-4722366481770133585920" || band.Var != "0.25" {
		t.Errorf("pooled count %d, sum %s, variance %v", band.Count, band.Sum, band.Var)
	}
	if n := h.blobs("outputs"); n != 1 {
		t.Errorf("%d outputs are kept, want the first finisher's alone", n)
	}
}

// A commit that does not wait for the disk shows its rows at once, and a crash can then take them back.
func TestEveryChangeToAJobWaitsForTheDisk(t *testing.T) {
	h := open(t)
	h.exec(`CREATE FUNCTION require_flush() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF current_setting('synchronous_commit') = 'off' THEN RAISE 'a job is % before that is on disk', NEW.state; END IF;
			RETURN NULL;
		END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE ON jobs INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION require_flush()`)
	image := h.put("a")
	id := h.job(image, image)
	_, err := h.StartJob(t.Context(), id)
	h.must(err)
	_, err = h.Record(t.Context(), id, []store.Outcome{flat(0, image, 1, 1)})
	h.must(err)
	_, err = h.CancelJob(t.Context(), id)
	h.must(err)
	h.wantJob(id, "cancelled", 1, 0)
}

func TestARunThatRepeatsSomeItemsPoolsOnlyTheRest(t *testing.T) {
	h := open(t)
	image := h.put("a")
	id := h.job(image, image, image)
	for i, outcomes := range [][]store.Outcome{{flat(1, image, 1, 5)}, {flat(2, image, 1, 20), flat(1, image, 1, 5), flat(0, image, 1, 100)}} {
		var before string
		h.must(h.Pool().QueryRow(t.Context(), "SELECT pg_current_wal_insert_lsn()::text").Scan(&before))
		recorded, err := h.Record(t.Context(), id, outcomes)
		h.must(err)
		var flushed bool
		h.must(h.Pool().QueryRow(t.Context(), "SELECT pg_current_wal_flush_lsn() > $1::text::pg_lsn", before).Scan(&flushed))
		if !flushed {
			t.Errorf("run %d is not on disk", i)
		}
		if len(recorded.Outcomes) != 1+i || recorded.Last != (i == 1) {
			t.Errorf("run %d recorded %+v", i, recorded)
		}
	}
	if band := h.pooled(h.wantJob(id, "succeeded", 3, 0)); band.Sum != "125" {
		t.Errorf("pooled sum %s, want 125", band.Sum)
	}
}

func TestCancelledItemsTakeNoOutcome(t *testing.T) {
	h := open(t)
	image := h.put("a")
	id := h.job(image, image)
	_, err := h.Record(t.Context(), id, []store.Outcome{flat(0, image, 1, 5)})
	h.must(err)
	_, err = h.CancelJob(t.Context(), id)
	h.must(err)
	late, err := h.Record(t.Context(), id, []store.Outcome{flat(1, image, 1, 7)})
	h.must(err)
	if len(late.Outcomes) > 0 {
		t.Errorf("a cancelled item is reported as written: %v", late)
	}
	if band := h.pooled(h.wantJob(id, "cancelled", 1, 0)); band.Sum != "5" {
		t.Errorf("pooled sum %s, want 5", band.Sum)
	}
}

func TestDeleteFailsItemsAndRepools(t *testing.T) {
	h := open(t)
	doomed, kept := h.put("a"), h.put("b")
	mixed, pending := h.job(doomed, kept, doomed), h.job(doomed)
	first := flat(0, doomed, 10, 1)
	first.Output = h.stage("pixels")
	_, err := h.Record(t.Context(), mixed, []store.Outcome{first, flat(1, kept, 10, 9)})
	h.must(err)
	h.must(h.DeleteImage(t.Context(), doomed))
	h.must(h.Sweep(t.Context()))

	h.wantJob(pending, "failed", 0, 1)
	if band := h.pooled(h.wantJob(mixed, "succeeded", 1, 2)); band.Count != 10 || band.Min != "9" {
		t.Errorf("pooled count %d and minimum %s still hold the deleted image", band.Count, band.Min)
	}
	items, err := h.Items(t.Context(), mixed, 0, 3)
	h.must(err)
	for _, item := range []store.Item{items[0], items[2]} {
		if item.Result != nil || item.Error == nil || item.Error.Code != fault.NotFound {
			t.Errorf("item %d: result %s, error %v", item.Index, item.Result, item.Error)
		}
	}
	if images, outputs := h.blobs("images"), h.blobs("outputs"); images != 1 || outputs != 0 {
		t.Errorf("%d images and %d outputs are left, want 1 and 0", images, outputs)
	}

	late := h.job(doomed)
	_, err = h.Record(t.Context(), late, []store.Outcome{flat(0, doomed, 1, 1)})
	if h.wantJob(late, "failed", 0, 1); err != nil {
		t.Errorf("recording for a deleted image: %v", err)
	}
}

func TestChunksRacingCancellationAndDeletionKeepTheCountsRight(t *testing.T) {
	h := open(t)
	kept := h.put("kept")
	for round := range 12 {
		doomed := h.put("doomed")
		id := h.job(slices.Repeat([]string{kept, doomed, doomed}, 4)...)
		var race errgroup.Group
		for i := 0; i < 12; i += 3 {
			failure := store.Outcome{Index: i + 2, Images: []string{doomed}, Error: &fault.Error{Code: fault.Malformed}}
			race.Go(func() error {
				_, err := h.Record(t.Context(), id, []store.Outcome{flat(i, kept, 1, 5), flat(i+1, doomed, 1, 7), failure})
				return err
			})
			if i == 3*(round%4) {
				race.Go(func() error { return h.DeleteImage(t.Context(), doomed) })
				race.Go(func() error { _, err := h.CancelJob(t.Context(), id); return err })
			}
		}
		h.must(race.Wait())
		job, jobErr := h.Job(t.Context(), id)
		items, err := h.Items(t.Context(), id, 0, job.Total)
		h.must(errors.Join(jobErr, err))
		states := map[string]int{}
		for _, item := range items {
			states[item.State]++
		}
		if states["queued"] > 0 || states["succeeded"] != job.Done || states["failed"] != job.Failed ||
			job.Done > 0 && h.pooled(job).Sum.Float64() != float64(5*job.Done) {
			t.Fatalf("round %d: the items are %v, and the job has %d done, %d failed and %s", round, states, job.Done, job.Failed, job.Pooled.Bands)
		}
	}
}

func TestUploadsRacingDeletionsKeepRowAndBlobTogether(t *testing.T) {
	h := open(t)
	for round := range 40 {
		id := h.put("contested")
		upload := store.Upload{File: h.stage("contested"), Info: []byte(`{"width":1}`)}
		var race errgroup.Group
		if round == 0 { // The upload falls between the deletion and its sweep.
			h.must(h.DeleteImage(t.Context(), id))
			h.put("contested")
		} else {
			race.Go(func() error { _, err := h.PutImages(t.Context(), []store.Upload{upload}); return err })
			h.must(h.DeleteImage(t.Context(), id))
		}
		h.must(h.Sweep(t.Context()))
		h.must(race.Wait())
		if _, err := h.Image(t.Context(), id); (err == nil) != (h.blobs("images") == 1) {
			t.Fatalf("round %d: %d blobs, but the row gives %v", round, h.blobs("images"), err)
		}
	}
}
