package analysis

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/query/scan"
)

// operand is an image of a query.
type operand struct {
	Input
	selection *plan.Selection // for any but the largest image, of all its pixels
	reading   Reading         // as applied
	declared  plan.Declared   // what the file declares empty, as far as the request applies it
	factor    int             // how many of the largest image's pixels one of its own is wide
}

func (im *Input) size() image.Point { return im.File.Levels[0].Image.Size() }

func (im *Input) withName(err error) error {
	if im.Name == "" {
		return err
	}
	return fmt.Errorf("images[%.40q]: %w", im.Name, err)
}

func (q *Query) addOperands(images []Input) error {
	if len(images) > MaxImages {
		return invalid("an input names %d images, and the limit is %d", len(images), MaxImages)
	}
	for _, im := range images {
		if (im.Name != "" || len(images) > 1) && !expr.IsName(im.Name) {
			return invalid("images: an expression cannot call an image %.40q; use letters, digits and _, start with a letter, "+
				"and avoid and, or, not, nan, true and false", im.Name)
		}
		q.operands = append(q.operands, &operand{Input: im})
	}
	q.largest = slices.MaxFunc(q.operands, func(a, b *operand) int { return cmp.Compare(a.size().X*a.size().Y, b.size().X*b.size().Y) })
	for _, operand := range q.operands {
		if err := q.open(operand); err != nil {
			return operand.withName(err)
		}
	}
	q.Selection = q.largest.selection
	for _, operand := range q.operands {
		if err := q.fit(operand); err != nil {
			return operand.withName(err)
		}
	}
	q.applied = q.options.applied(q.largest.reading, nil)
	if q.named() {
		q.applied = q.options.applied(q.options.Reading, map[string]AppliedReading{})
	}
	return q.checkImages()
}

func (q *Query) open(u *operand) (err error) {
	if u != q.largest {
		u.Options.Region = nil
	}
	if u.selection, err = plan.Select(u.File, u.Options); err != nil {
		return err
	}
	reading := u.Reading.over(q.options.Reading)
	if q.pixels && reading.Rescale && u.selection.Rescales != nil && q.options.keepsDeclaredNodata(&reading) && !onlyClasses(u.selection) {
		reading.Nodata = u.selection.Meaning.Nodata // it would differ from band to band, which no output can declare, so it becomes NaN
	}
	u.declared = q.options.declarations(&reading, u.selection.Declared, q.pixels)
	if u.selection.Reduce > 0 && q.options.picks(&reading, u.declared) {
		u.Options.Pick = true
		if u.selection, err = plan.Select(u.File, u.Options); err != nil {
			return err
		}
	}
	warnings, err := reading.Suits(u.selection)
	u.reading = reading.resolved(u.selection)
	settled := func(w fault.Warning) bool { return reading.Rescale && w.Code == plan.RescaleVaries }
	q.warn(slices.DeleteFunc(slices.Concat(u.selection.Warnings, warnings), settled)...)
	return cmp.Or(u.Reading.Check(), err)
}

// fit finds the factor that makes an image as large as the largest. Sizes round up, as those of overviews do.
func (q *Query) fit(u *operand) error {
	own, full := u.size(), q.largest.size()
	u.factor = max(ceilDiv(full.X, own.X), ceilDiv(full.Y, own.Y))
	if own != image.Pt(ceilDiv(full.X, u.factor), ceilDiv(full.Y, u.factor)) {
		return invalid("it is %dx%d, and %.40q is %dx%d; images must be of one size, or smaller by a whole factor",
			own.X, own.Y, q.largest.Name, full.X, full.Y)
	}
	if frames := len(q.Selection.Frames); len(u.selection.Frames) != frames {
		return invalid("it has %d frames, and %.40q has %d; choose one with frame", len(u.selection.Frames), q.largest.Name, frames)
	}
	return nil
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// channel is a band of an operand.
type channel struct {
	operand   *operand
	number    int // in the file, from 1
	selection *plan.Selection
	index     int // in the selection

	role  role
	empty container.Values // of a guard: where it is masked
}

// A channelKey is equal for channels that are one input.
type channelKey struct {
	operand *operand
	number  int
	role    role
}

func (c channel) key() channelKey { return channelKey{c.operand, c.number, c.role} }

// channel gives one of the selected bands.
func (u *operand) channel(index int) channel {
	c := channel{operand: u, number: index + 1, selection: u.selection, index: index}
	if len(u.Options.Bands) > 0 {
		c.number = u.Options.Bands[index]
	}
	return c
}

// lookUp finds the band or image that an expression names. The bands of an only image need not be selected.
func (q *Query) lookUp(name string) (channel, error) {
	if q.named() {
		var names []string
		for _, operand := range q.operands {
			if names = append(names, operand.Name); operand.Name == name {
				return operand.channel(0), nil
			}
		}
		return channel{}, fmt.Errorf("there is no image %.40q; there are %.200s", name, strings.Join(names, ", "))
	}
	number, err := bandNamed(q.largest.File, name)
	if err != nil {
		return channel{}, err
	}
	options := q.largest.Options
	options.Bands = []int{number}
	selection, err := plan.Select(q.largest.File, options)
	return channel{operand: q.largest, number: number, selection: selection}, err
}

func bandNamed(file *container.File, name string) (int, error) {
	if file.IsProduct() {
		return file.BandNamed(name)
	}
	digits, isBand := strings.CutPrefix(strings.ToLower(name), "b")
	number, err := strconv.Atoi(digits)
	if !isBand || err != nil {
		return 0, fmt.Errorf("there is no band %.40q; bands are called b1, b2 and so on", name)
	}
	return number, nil
}

func (c channel) band() *plan.Band { return &c.selection.Bands[c.index] }

func (c channel) domain() scan.Domain { return scan.DomainOf(array.TypeOf(c.band().Format)) }

// pitch is the size of a sample, in the largest image's pixels.
type pitch struct{ x, y float64 }

func (p pitch) area() float64 { return p.x * p.y }

func (c channel) pitch() pitch {
	_, x, y := c.selection.Grid(c.index)
	return pitch{x * float64(c.operand.factor), y * float64(c.operand.factor)}
}

func (c channel) sharesGrid(other channel) bool {
	return c.operand == other.operand && c.pitch() == other.pitch()
}

// sharesSelection reports whether the two can be decoded together.
func (c channel) sharesSelection(other channel) bool {
	a, b := c.options(), other.options()
	return c.sharesGrid(other) && a.Raw == b.Raw && a.Subject == b.Subject
}

// firstSample is where the whole band starts on its grid.
func (c channel) firstSample() image.Point {
	origin, x, y := c.selection.Grid(c.index)
	return image.Pt(int(math.Ceil(float64(origin.X)/x)), int(math.Ceil(float64(origin.Y)/y)))
}

// regionOver gives full-resolution pixels that select the samples of r, and a few round them.
func (c channel) regionOver(r image.Rectangle) *image.Rectangle {
	origin, x, y := c.selection.Grid(c.index)
	r = r.Inset(-2)
	return new(image.Rect(int(float64(r.Min.X)*x), int(float64(r.Min.Y)*y), int(float64(r.Max.X)*x), int(float64(r.Max.Y)*y)).Sub(origin))
}
