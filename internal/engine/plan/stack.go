package plan

import (
	"cmp"
	"slices"

	"github.com/subband-dev/subband/internal/format/container"
)

// NameBands turns BandNames into the Bands of a file.
func (o *Options) NameBands(f *container.File) error {
	switch {
	case o.BandNames == nil, !f.IsProduct() && o.Bands != nil: // b1 is any file's first
		return nil
	case !f.IsProduct():
		return invalid("bands has %.40q, but only a Sentinel-2 product's bands have names; give numbers from 1, such as bands=1,3", o.BandNames[0])
	}
	numbers := make([]int, len(o.BandNames))
	for i, name := range o.BandNames {
		number, err := f.BandNamed(name)
		if err != nil {
			return err
		}
		if slices.Contains(numbers, number) {
			return invalid("bands names %.40s twice; name each at most once", name)
		}
		numbers[i] = number
	}
	o.Bands, o.BandNames = numbers, nil
	return nil
}

// Classes reports whether the band's values stand for classes.
func (b *Band) Classes() bool { return b.channel.Classes }

// SensingTime is when a product was observed. It is empty for other files.
func (s *Selection) SensingTime() string { return s.file.SensingTime() }

// placeInStack notes where a stack's members differ. Parts follow the tiles of the finest band.
func (s *Selection) placeInStack(o Options) {
	if !s.file.IsStack() {
		return
	}
	s.Mixed = slices.ContainsFunc(s.Frames, func(frame int) bool { return s.file.LevelOf(s.Level, frame) != s.level })
	finest := slices.MinFunc(s.Bands, func(a, b Band) int { return cmp.Compare(a.channel.Step.X, b.channel.Step.X) })
	s.model = s.level.ModelOf(finest.channel.Plane).Stream
	_, shared := s.sharedStep()
	s.OneGrid = !shared && s.file.IsProduct() && !o.OwnGrids
}
