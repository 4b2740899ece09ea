package ask

import (
	"fmt"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/options"
)

// Describe says what a file is, having read every packet header. With Partial, it takes a file that is
// damaged beyond its main headers.
func (s *Service) Describe(input engine.Input, o options.Set) (container.Info, error) {
	input = WithHints(input, o)
	info, damage := s.engine.Verify(input)
	if damage == nil {
		return info, nil
	}
	input.Hints.Partial = true
	info, err := s.engine.Inspect(input)
	switch {
	case err != nil || !container.IsDamage(damage):
		return container.Info{}, damage
	case !o.Partial:
		return container.Info{}, fmt.Errorf("%w, or take it as it is with partial=true", damage)
	}
	info.Warnings = fault.AddWarnings(info.Warnings, fault.Warning{Code: "damaged", Detail: damage.Error()})
	return info, nil
}

// DescribeHeaders says what a file is from its headers alone.
func (s *Service) DescribeHeaders(input engine.Input, o options.Set) (container.Info, error) {
	return s.engine.Inspect(WithHints(input, o))
}

// DescribeAnswered says what the file of an answered task is, reading only the packet headers that the task did not.
func (s *Service) DescribeAnswered(t *Task) (container.Info, error) {
	input := WithHints(t.Inputs[0], t.Options)
	info, err := s.engine.Inspect(input)
	if err != nil {
		return info, err
	}
	if sawAll := t.Options.Whole() && len(t.Result.Warnings) == 0 && t.Result.Frames == info.Frames && len(info.Pyramid) <= 1; sawAll {
		return info, nil
	}
	return s.Describe(t.Inputs[0], t.Options)
}
