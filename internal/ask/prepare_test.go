package ask

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

const manyBands = 2048

// cubeTasks are about a file of a few kilobytes that takes megabytes to describe.
func cubeTasks(t *testing.T, kind *Kind, count int, query string) (tasks []*Task) {
	file := fixture.Blank(2, 2, manyBands, 0)
	for range count {
		tasks = append(tasks, newTask(t, kind, file, query))
	}
	return tasks
}

func TestAPlanOfManyBandsTakesNoMoreThanItClaims(t *testing.T) {
	for _, test := range []struct {
		kind  *Kind
		query string
	}{{Stats, ""}, {Stats, "nodata=0"}, {Decode, ""}, {Decode, "window=auto"}, {Decode, "scale=2"}} {
		claimed, took := claimedAndTaken(t, test.kind, cubeTasks(t, test.kind, 1, test.query)[0])
		if t.Logf("%s %q claims %d bytes, and takes %d", test.kind.Name, test.query, claimed, took); took > claimed {
			t.Error("that is too little")
		}
	}
}

func TestTasksOfManyBandsAreNotAllPreparedAtOnce(t *testing.T) {
	const count, most = 48, 24 << 20
	s := newService(t, 1<<30)
	small := fixture.Blank(2, 2, 1, 0)
	var order []string
	took := heapGrowth(func(func()) {
		tasks := func(yield func(*Task) bool) {
			for i := range count {
				task := cubeTasks(t, Stats, 1, "nodata=0")[0]
				switch i % 6 { // Tasks that are light or have failed keep their places.
				case 0:
					task = newTask(t, Stats, small, "")
				case 3:
					task.Err = context.Canceled
				}
				if task.Image = fmt.Sprint(i); !yield(task) {
					return
				}
			}
		}
		err := s.Each(t.Context(), Stats, tasks, func(batch []*Task) error {
			for _, task := range batch {
				if i := len(order); task.Image != fmt.Sprint(i) || (task.Err != nil) != (i%6 == 3) || task.Err == nil && task.Result.Bands[0].Count != 4 {
					t.Errorf("task %d is %s, with the error %v", i, task.Image, task.Err)
				}
				order = append(order, task.Image)
			}
			return nil
		})
		if err != nil || len(order) != count {
			t.Errorf("%d were delivered: %v", len(order), err)
		}
	})
	if took > most {
		t.Errorf("statistics took %d MiB", took>>20)
	}

	took = heapGrowth(func(func()) {
		tasks := cubeTasks(t, Decode, count, "window=auto")
		group := func(yield func([]*Task, error) bool) { yield(tasks, nil) }
		if _, err := s.listPatches(t.Context(), group, count, memory.NewPool(1<<30, fault.Memory).Tab()); err != nil {
			t.Error(err)
		}
	})
	if took > most {
		t.Errorf("listing patches took %d MiB", took>>20)
	}
}

func TestFilesOfManyTilesAreNotAllOpenedAtOnce(t *testing.T) {
	file := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 256, Height: 256}), "-t", "4,4", "-n", "1")
	s, tasks := newService(t, 256<<20), make([]*Task, 256)
	for i := range tasks {
		tasks[i] = newTask(t, Stats, file, "region=0,0,1,1")
		tasks[i].Inputs[0].ID = fmt.Sprint(i)
	}
	answered := 0
	took := heapGrowth(func(sample func()) {
		err := s.Each(t.Context(), Stats, slices.Values(tasks), func(batch []*Task) error {
			if answered += len(batch); answered == len(batch) {
				sample()
			}
			return batch[0].Err
		})
		if err != nil || answered != len(tasks) {
			t.Errorf("%d were answered: %v", answered, err)
		}
	})
	if took > 16<<20 {
		t.Errorf("the heap grew by %d MiB", took>>20)
	}
}

func TestRequestsThatWaitForMemoryHoldNoUnclaimedPlans(t *testing.T) {
	s, tasks := newService(t, 1<<30), cubeTasks(t, Stats, 32, "nodata=0")
	pools := s.config.Memory
	release, err := pools.Small.Claim(t.Context(), pools.Small.Size())
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	ctx, leave := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for _, task := range tasks {
		clients.Go(func() { _ = s.One(ctx, Stats, task, func() error { return nil }) })
	}
	for pools.Plans.Claimed() == 0 {
		time.Sleep(time.Millisecond)
	}
	leave()
	clients.Wait()
	if prepared := slices.DeleteFunc(tasks, func(t *Task) bool { return t.work == nil }); len(prepared) != 1 || pools.Plans.Claimed() != 0 {
		t.Errorf("%d were prepared, and %d bytes are still claimed", len(prepared), pools.Plans.Claimed())
	}
}

// lateContext ends before those that are made from it do, as any context does for a moment.
type lateContext struct {
	context.Context
	done chan struct{}
}

func (c lateContext) Done() <-chan struct{} { return c.done }

func (c lateContext) Err() error {
	select {
	case <-c.done:
		return context.Canceled
	default:
		return nil
	}
}

func (lateContext) AfterFunc(func()) func() bool { return func() bool { return true } }

func TestACancelledWaitForAPlanIsNoSuccess(t *testing.T) {
	s, ctx := newService(t, 1<<30), lateContext{context.Background(), make(chan struct{})}
	tasks := func(yield func(*Task) bool) {
		close(ctx.done)
		yield(cubeTasks(t, Stats, 1, "")[0])
	}
	if err := s.Each(ctx, Stats, tasks, func([]*Task) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFilesOfThirteenBandsShareOneBatch(t *testing.T) {
	file, batches := fixture.Blank(2, 2, 13, 0), 0
	tasks := func(yield func(*Task) bool) {
		for i := 0; i < Stats.ChunkItems && yield(newTask(t, Stats, file, "")); i++ {
		}
	}
	if err := newService(t, 8<<30).Each(t.Context(), Stats, tasks, func([]*Task) error { batches++; return nil }); err != nil || batches != 1 {
		t.Errorf("%d batches, %v", batches, err)
	}
}
