package gpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/internal/cache"
)

// Several preparers overlap parsing with uploads. One file's packet headers keep only one core busy.
var preparers = min(max(runtime.GOMAXPROCS(0)/2, 4), 8)

const (
	// One builds a batch while the other's runs.
	dispatchers = 2

	// What a preparer takes at once.
	preparedSamples  = 24 << 20
	preparedSubtasks = 256

	// This many keep all cores busy. More at once would only make each upload wait for the others' planning.
	mostPreparing = 2 * preparedSubtasks
)

// worker is one device's queues and goroutines.
//
//	waiting -> preparers -> ready -> dispatchers -> done
type worker struct {
	pool      *Pool
	device    *logical.Device
	cache     *cache.Cache[key, *prepared]
	load      atomic.Int64 // samples routed here and not yet done
	inFlight  atomic.Int64 // subtasks that are prepared and have not run yet
	exclusive sync.RWMutex // held alone by a preparer whose subtask found the heap full
	start     sync.Once
	running   sync.WaitGroup

	dispatching atomic.Int64 // batches that are cut and have not run yet

	batches, blocks, uploadedBytes atomic.Int64

	mu                      sync.Mutex
	canPrepare, canDispatch sync.Cond
	waiting                 [][]*subtask // a list for each call, served in turn so that a long one starves nobody
	preparing               int          // subtasks in the preparers' hands
	ready                   []*subtask
	readySize               execute.Size
	readyClassic            bool
	stopping                bool
}

func newWorker(pool *Pool, d *logical.Device, hostBytes int64) *worker {
	w := &worker{pool: pool, device: d, cache: cache.New[key](cache.Cost{Host: hostBytes, Device: d.Shares.Cache}, (*prepared).free)}
	w.canPrepare.L, w.canDispatch.L = &w.mu, &w.mu
	d.AddCache(logical.Cache{
		Evict: func(*logical.Session) bool { return w.cache.Evict() },
		Drop:  func(*logical.Session) { w.cache.Forget(func(key) bool { return true }) },
	})
	return w
}

// accept queues subtasks whose samples are counted in w.load.
func (w *worker) accept(subtasks []*subtask) {
	if len(subtasks) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopping {
		for _, sub := range subtasks {
			w.load.Add(-sub.samples)
			sub.fail(logical.ErrClosed)
		}
		return
	}
	w.start.Do(func() {
		for range preparers {
			w.running.Go(w.prepareAll)
		}
		for range dispatchers {
			w.running.Go(w.dispatchAll)
		}
	})
	w.waiting = append(w.waiting, subtasks)
	w.canPrepare.Signal()
}

func (w *worker) stop() {
	w.mu.Lock()
	w.stopping = true
	w.canPrepare.Broadcast()
	w.canDispatch.Broadcast()
	w.mu.Unlock()
	w.running.Wait()
	w.device.Close()
}

func (w *worker) upstreamEmpty() bool { return len(w.waiting) == 0 && w.preparing == 0 }

func (w *worker) batchIsFull() bool {
	return len(w.ready) > 0 && w.readySize.Check(w.device.Shares) != nil
}

// takeWaiting returns nil once the worker has stopped. Every other return needs a finishPreparing.
func (w *worker) takeWaiting() []*subtask {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.waiting) == 0 || w.preparing >= mostPreparing || w.batchIsFull() {
		if w.stopping && w.upstreamEmpty() {
			return nil
		}
		w.canPrepare.Wait()
	}
	var taken []*subtask
	room := max(min(preparedSamples, w.device.Shares.Arena/arenaPerSample), 1)
	for len(w.waiting) > 0 && len(taken) < preparedSubtasks && room > 0 {
		call := w.waiting[0]
		for len(call) > 0 && len(taken) < preparedSubtasks && room > 0 {
			room -= call[0].samples
			taken, call = append(taken, call[0]), call[1:]
		}
		w.waiting[0] = nil
		if w.waiting = w.waiting[1:]; len(call) > 0 {
			w.waiting = append(w.waiting, call)
		}
	}
	w.preparing += len(taken)
	if len(w.waiting) > 0 {
		w.canPrepare.Signal()
	}
	return taken
}

func (w *worker) offerReady(ready []*subtask) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for _, sub := range ready {
		sub.readyAt = now
	}
	w.addReady(ready)
	w.canDispatch.Broadcast()
}

func (w *worker) finishPreparing(subtasks int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.preparing -= subtasks
	w.canDispatch.Broadcast()
	if w.stopping {
		w.canPrepare.Broadcast()
	}
}

func (w *worker) addReady(subtasks []*subtask) {
	for _, sub := range subtasks {
		w.readySize = w.readySize.Plus(sub.size)
		w.readyClassic = w.readyClassic || sub.classic
	}
	w.ready = append(w.ready, subtasks...)
}

// A batch takes at least as long as its slowest block, however few blocks it has. So while more work
// is being prepared, what is ready waits for about that long.
const (
	htBatchDelay      = 3 * time.Millisecond
	classicBatchDelay = 15 * time.Millisecond

	// Scheduling this many subtasks costs the host more than another HT batch costs the device,
	// so on an idle device they go ahead, and the rest are scheduled while they run.
	manySubtasks = 768
)

// takeBatch returns nil once the worker has stopped.
func (w *worker) takeBatch() []*subtask {
	w.mu.Lock()
	defer w.mu.Unlock()
	for {
		if len(w.ready) == 0 {
			if w.stopping && w.upstreamEmpty() {
				return nil
			}
			w.canDispatch.Wait()
			continue
		}
		delay := htBatchDelay
		if w.readyClassic {
			delay = classicBatchDelay
		} else if len(w.ready) >= manySubtasks && w.dispatching.Load() == 0 {
			delay = 0
		}
		delay -= time.Since(w.ready[0].readyAt)
		if delay <= 0 || w.upstreamEmpty() || w.batchIsFull() {
			w.dispatching.Add(1)
			return w.cutBatch()
		}
		alarm := time.AfterFunc(delay, w.wakeDispatchers)
		w.canDispatch.Wait()
		alarm.Stop()
	}
}

func (w *worker) wakeDispatchers() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.canDispatch.Broadcast()
}

// cutBatch removes as many ready subtasks as can run together.
func (w *worker) cutBatch() []*subtask {
	first := w.ready[0]
	size, n := first.size, 1
	for ; n < len(w.ready) && !first.runsAlone(); n++ {
		sub := w.ready[n]
		size = size.Plus(sub.size)
		if sub.session != first.session || sub.runsAlone() || size.Check(w.device.Shares) != nil {
			break
		}
	}
	batch, rest := w.ready[:n:n], w.ready[n:]
	w.ready, w.readySize, w.readyClassic = nil, execute.Size{}, false
	w.addReady(rest)
	w.canPrepare.Broadcast()
	return batch
}
