package jpeg2000

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"reflect"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestSamplesKeepTheirValues(t *testing.T) {
	profile := bytes.Repeat([]byte{7}, 200)
	for name, spec := range map[string]fixture.Spec{
		"15 bits":    {Width: 70, Height: 40, Depth: 15},
		"signed":     {Width: 33, Height: 9, Depth: 12, Signed: true},
		"six bands":  {Width: 20, Height: 20, Components: 6, Depth: 10},
		"subsampled": {Width: 20, Height: 20, Components: 2, Subsampling: []image.Point{{1, 1}, {2, 2}}},
	} {
		picture := fixture.Generate(spec)
		data := fixture.Wrap(fixture.OpenJPEG(t, picture, "-n", "2"), fixture.ColrICC(profile))
		got, err := DecodeSamples(t.Context(), bytes.NewReader(data), Options{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := &Samples{ICCProfile: profile}
		for _, b := range picture.Bands {
			want.Bands = append(want.Bands, Band{b.Width, b.Height, b.Depth, b.Signed, fixture.Samples(b)})
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %.300v, want %.300v", name, fmt.Sprint(got), fmt.Sprint(want))
		}
		if _, err := DecodeSamples(t.Context(), bytes.NewReader(data), Options{MaxSamples: 100}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s, over the limit: %v", name, err)
		}
	}
}
