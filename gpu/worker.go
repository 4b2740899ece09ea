package gpu

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/internal/cache"
)

// Several preparers overlap parsing with uploads. Of the two dispatchers, one builds a batch while
// the other's runs.
const (
	preparers   = 4
	dispatchers = 2

	// What a preparer takes at once.
	preparedSamples = 24 << 20
	preparedItems   = 256
)

// worker is one device's queues and workers.
//
//	waiting -> preparers -> ready -> dispatchers -> done
type worker struct {
	pool    *Pool
	node    *logical.Device
	cache   *cache.Cache[key, *prepared]
	load    atomic.Int64 // samples routed here and not yet done
	holding atomic.Int64 // items that are prepared and have not run yet
	crowded sync.RWMutex // held alone by a preparer whose item found the heap full
	start   sync.Once
	workers sync.WaitGroup

	dispatching atomic.Int64 // batches that are cut and have not run yet

	batches, blocks, uploadedBytes atomic.Int64

	mu                      sync.Mutex
	canPrepare, canDispatch sync.Cond
	waiting                 [][]*item // a list for each call, served in turn so that a long one starves nobody
	preparing               int       // preparers at work
	ready                   []*item
	readySize               execute.Size
	readyClassic            bool
	stopping                bool
}

func newWorker(pool *Pool, n *logical.Device, hostBytes int64) *worker {
	s := &worker{pool: pool, node: n, cache: cache.New[key](cache.Cost{Host: hostBytes, Device: n.Shares.Cache}, (*prepared).free)}
	s.canPrepare.L, s.canDispatch.L = &s.mu, &s.mu
	n.Admit(logical.Tenant{
		Reclaim:  func(*logical.Session) bool { return s.cache.Evict() },
		Evacuate: func(*logical.Session) { s.cache.Forget(func(key) bool { return true }) },
	})
	return s
}

// accept queues items whose samples are counted in s.load.
func (s *worker) accept(items []*item) {
	if len(items) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		for _, it := range items {
			s.load.Add(-it.samples)
			it.fail(logical.ErrClosed)
		}
		return
	}
	s.start.Do(func() {
		for range preparers {
			s.workers.Go(s.prepareAll)
		}
		for range dispatchers {
			s.workers.Go(s.dispatchAll)
		}
	})
	s.waiting = append(s.waiting, items)
	s.canPrepare.Signal()
}

func (s *worker) stop() {
	s.mu.Lock()
	s.stopping = true
	s.canPrepare.Broadcast()
	s.canDispatch.Broadcast()
	s.mu.Unlock()
	s.workers.Wait()
	s.node.Close()
}

func (s *worker) upstreamEmpty() bool { return len(s.waiting) == 0 && s.preparing == 0 }

func (s *worker) batchIsFull() bool {
	return len(s.ready) > 0 && s.readySize.Check(s.node.Shares) != nil
}

// takeWaiting returns nil once the worker has stopped. Every other return needs a finishPreparing.
func (s *worker) takeWaiting() []*item {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) == 0 || s.batchIsFull() {
		if s.stopping && s.upstreamEmpty() {
			return nil
		}
		s.canPrepare.Wait()
	}
	var taken []*item
	room := max(min(preparedSamples, s.node.Shares.Arena/arenaPerSample), 1)
	for len(s.waiting) > 0 && len(taken) < preparedItems && room > 0 {
		call := s.waiting[0]
		for len(call) > 0 && len(taken) < preparedItems && room > 0 {
			room -= call[0].samples
			taken, call = append(taken, call[0]), call[1:]
		}
		s.waiting[0] = nil
		if s.waiting = s.waiting[1:]; len(call) > 0 {
			s.waiting = append(s.waiting, call)
		}
	}
	s.preparing++
	if len(s.waiting) > 0 {
		s.canPrepare.Signal()
	}
	return taken
}

func (s *worker) offerReady(ready []*item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for _, it := range ready {
		it.readyAt = now
	}
	s.addReady(ready)
	s.canDispatch.Broadcast()
}

func (s *worker) finishPreparing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.preparing--
	s.canDispatch.Broadcast()
	if s.stopping {
		s.canPrepare.Broadcast()
	}
}

func (s *worker) addReady(items []*item) {
	for _, it := range items {
		s.readySize = s.readySize.Plus(it.size)
		s.readyClassic = s.readyClassic || it.classic
	}
	s.ready = append(s.ready, items...)
}

// A batch takes at least as long as its slowest block, however few blocks it has. So while more work
// is being prepared, what is ready waits for about that long.
const (
	htPatience      = 3 * time.Millisecond
	classicPatience = 15 * time.Millisecond

	// Scheduling this many items costs the host more than another HT batch costs the device,
	// so on an idle device they go ahead, and the rest are scheduled while they run.
	manyItems = 768
)

// takeBatch returns nil once the worker has stopped.
func (s *worker) takeBatch() []*item {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		if len(s.ready) == 0 {
			if s.stopping && s.upstreamEmpty() {
				return nil
			}
			s.canDispatch.Wait()
			continue
		}
		patience := htPatience
		if s.readyClassic {
			patience = classicPatience
		} else if len(s.ready) >= manyItems && s.dispatching.Load() == 0 {
			patience = 0
		}
		patience -= time.Since(s.ready[0].readyAt)
		if patience <= 0 || s.upstreamEmpty() || s.batchIsFull() {
			s.dispatching.Add(1)
			return s.cutBatch()
		}
		alarm := time.AfterFunc(patience, s.wakeDispatchers)
		s.canDispatch.Wait()
		alarm.Stop()
	}
}

func (s *worker) wakeDispatchers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.canDispatch.Broadcast()
}

// cutBatch removes as many ready items as can run together.
func (s *worker) cutBatch() []*item {
	first := s.ready[0]
	size, n := first.size, 1
	for ; n < len(s.ready) && !first.runsAlone(); n++ {
		it := s.ready[n]
		size = size.Plus(it.size)
		if it.session != first.session || it.runsAlone() || size.Check(s.node.Shares) != nil {
			break
		}
	}
	batch, rest := s.ready[:n:n], s.ready[n:]
	s.ready, s.readySize, s.readyClassic = nil, execute.Size{}, false
	s.addReady(rest)
	s.canPrepare.Broadcast()
	return batch
}
