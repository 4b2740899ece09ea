package gpu

import (
	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/internal/parallel"
)

// attachAll readies the leased subtasks, which are those without an error, and counts those that it could.
func (w *worker) attachAll(session *logical.Session, subtasks []*subtask, errs []error) (attached int) {
	var leased, sections []int
	for i, sub := range subtasks {
		if errs[i] != nil {
			continue
		}
		leased, errs[i] = append(leased, i), parallel.Guard(func() error { return sub.awaitUnits(session) })
		if errs[i] == nil && sub.section != nil {
			sections = append(sections, i)
		}
	}
	parallel.For(len(sections), func(k int) { // Zones can take longer to lay out than their pixels to decode.
		sub := subtasks[sections[k]]
		errs[sections[k]] = parallel.Guard(func() error { sub.section.lay(sub.units); return nil })
	})
	for _, i := range leased {
		if errs[i] == nil {
			errs[i] = parallel.Guard(func() error { return w.borrowArrays(subtasks[i], session) })
		}
		if errs[i] != nil {
			w.release(subtasks[i])
			continue
		}
		attached++
	}
	return attached
}

// awaitUnits waits for the subtask's prepared executions, which another preparer may be building.
func (sub *subtask) awaitUnits(session *logical.Session) error {
	sub.session, sub.size = session, execute.Size{}
	for i := range sub.units {
		u := &sub.units[i]
		p, served, err := u.lease.Wait()
		if err != nil {
			return err
		}
		if p.session != session {
			return deviceError{device.ErrLost}
		}
		u.member.Layout, u.member.At = p.layout, p.at
		sub.size, sub.classic, sub.served = sub.size.Plus(u.member.Measure()), sub.classic || p.layout.HasClassic, max(sub.served, served)
	}
	return nil
}

// borrowArrays makes those that the subtask reads resident, if it fits a batch.
func (w *worker) borrowArrays(sub *subtask, session *logical.Session) error {
	if sub.floats != nil {
		size, served, err := sub.floats.borrow(w.pool.slots(), session)
		sub.size, sub.served = size, max(sub.served, served)
		return err
	}
	if sub.section == nil {
		return sub.size.Check(w.device.Shares)
	}
	sub.size = sub.size.Plus(sub.section.Size())
	if err := sub.size.Check(w.device.Shares); err != nil {
		return err
	}
	served, err := sub.section.borrow(w.pool.slots(), session)
	sub.served = max(sub.served, served)
	return asLoanError(err)
}
