package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/store"
)

func (h harness) exec(sql string, args ...any) {
	h.t.Helper()
	_, err := h.Pool().Exec(h.t.Context(), sql, args...)
	h.must(err)
}

func count(ids []string, err error) (int64, error) { return int64(len(ids)), err }

func TestRetention(t *testing.T) {
	h, ctx := open(t), t.Context()
	idle, awaited := h.put("idle"), h.put("awaited")
	finished, waiting := h.job(idle), h.job(awaited)
	_, err := h.Record(ctx, finished, []store.Outcome{{Images: []string{idle}, Result: &report.Result{}, Output: h.stage("pixels")}})
	h.must(err)
	time.Sleep(2 * time.Millisecond) // Job ids tell time to the millisecond.
	expect := func(what string, want int64) func(int64, error) {
		return func(got int64, err error) {
			t.Helper()
			if h.must(errors.Join(err, h.Sweep(ctx))); got != want {
				t.Errorf("%d %s, want %d", got, what, want)
			}
		}
	}
	expect("young outputs expired", 0)(h.ExpireOutputs(ctx, time.Hour))
	expect("young jobs expired", 0)(h.ExpireJobs(ctx, time.Hour))
	expect("young images expired", 0)(count(h.ExpireImages(ctx, time.Hour)))

	expect("outputs expired", 1)(h.ExpireOutputs(ctx, 0))
	expect("outputs are left", 0)(int64(h.blobs("outputs")), nil)
	h.wantJob(finished, "succeeded", 1, 0)
	expect("jobs expired", 1)(h.ExpireJobs(ctx, 0))
	if _, err := h.Job(ctx, finished); fault.CodeOf(err) != fault.NotFound {
		t.Errorf("the expired job: %v", err)
	}
	if expired, err := h.ExpireImages(ctx, 0); err != nil || !slices.Equal(expired, []string{idle}) {
		t.Errorf("expired %v, want only the image that no item waits for: %v", expired, err)
	}
	h.must(h.Sweep(ctx))
	expect("images are left", 1)(int64(h.blobs("images")), nil)
	h.wantJob(waiting, "queued", 0, 0)
}

func TestAStackExpiresWithItsFirstMember(t *testing.T) {
	h, ctx := open(t), t.Context()
	putStack := func(name string) (stack string, members []string) {
		members = []string{h.put(name + " old"), h.put(name + " young")}
		kept, err := h.PutImages(ctx, []store.Upload{{File: h.stage(name), Info: []byte(`{"width":1}`), Members: members}})
		h.must(err)
		h.exec("UPDATE images SET uploaded_at = now() - interval '2 hours' WHERE id = $1", members[0])
		return kept[0].ID, members
	}
	idle, idleMembers := putStack("idle")
	awaited, awaitedMembers := putStack("awaited")
	h.job(awaited)
	_, err := h.ExpireImages(ctx, time.Hour)
	h.must(errors.Join(err, h.Sweep(ctx)))
	gone, err := h.Missing(ctx, slices.Concat(idleMembers, awaitedMembers, []string{idle, awaited}))
	h.must(err)
	if slices.Sort(gone); !slices.Equal(gone, slices.Sorted(slices.Values([]string{idleMembers[0], idle}))) || h.blobs("images") != 4 {
		t.Errorf("%v are gone and %d blobs left; want only the idle stack and its old member gone", gone, h.blobs("images"))
	}
}

func TestAStuckBlobHoldsUpNoOther(t *testing.T) {
	h, ctx := open(t), t.Context()
	stuck := h.put("stuck")
	path := filepath.Join(h.root, "images", stuck[:2], stuck)
	h.must(errors.Join(os.Remove(path), os.MkdirAll(filepath.Join(path, "not empty"), 0o700)))
	if err := h.DeleteImage(ctx, stuck); fault.CodeOf(err) != fault.Unavailable {
		t.Errorf("deleting the stuck image: %v", err)
	}
	h.must(h.DeleteImage(ctx, h.put("deleted")))
	h.put("expired")
	_, err := h.ExpireImages(ctx, 0)
	if h.must(err); h.Sweep(ctx) == nil || h.blobs("images") != 1 {
		t.Errorf("the sweep should fail, and leave only the stuck blob of the %d", h.blobs("images"))
	}
	h.must(os.Remove(filepath.Join(path, "not empty")))
	if h.must(h.Sweep(ctx)); h.blobs("images") != 0 {
		t.Error("the blob was forgotten")
	}
}

func TestOnlyOurOldOrphansAreSwept(t *testing.T) {
	h := open(t)
	const day = 24 * time.Hour
	h.exec("UPDATE installation SET created_at = now() - interval '10 days'")
	h.must(os.RemoveAll(filepath.Join(h.root, "databases"))) // It was registered under its real age.
	age := func(id string, age time.Duration) string {
		path := filepath.Join(h.root, "images", id[:2], id)
		h.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-age))))
		return path
	}
	stays := []string{age(h.put("named"), 2*day), age(strings.Repeat("a", 64), time.Hour), age(strings.Repeat("b", 64), 20*day), age("not ours", 2*day)}
	sweep := func() (int64, error) {
		age(strings.Repeat("c", 64), 2*day)
		h.exec("UPDATE installation SET swept_at = created_at")
		return h.SweepOrphans(t.Context())
	}
	if removed, err := sweep(); removed != 1 || err != nil {
		t.Errorf("removed %d files, want 1: %v", removed, err)
	}
	for _, path := range stays {
		_, err := os.Stat(path)
		h.must(err)
	}

	other, err := store.Open(t.Context(), postgrestest.Database(t), h.Blobs())
	h.must(err)
	other.Close()
	if removed, err := sweep(); removed != 0 || err == nil || !strings.Contains(err.Error(), "another database") {
		t.Errorf("beside another database, removed %d files: %v", removed, err)
	}
}
