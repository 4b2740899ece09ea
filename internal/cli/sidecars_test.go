package cli

import (
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestSidecarsAreSkippedAndTheirEmptyPixelsTold(t *testing.T) {
	picture := fixture.Read(t, fixture.ClassicLossless)
	band := func(content string) []byte {
		return []byte(`<PAMDataset><PAMRasterBand band="1">` + content + `</PAMRasterBand></PAMDataset>`)
	}
	inFolder(t, map[string][]byte{
		"in/a.jp2": picture, "in/a.jp2.aux.xml": band("<NoDataValue>-9.99900000000000E+03</NoDataValue>"),
		"in/b.jp2": picture, "in/b.jp2.msk": []byte("II*\x00"),
		"in/c.jp2": picture, "in/c.jp2.aux.xml": band("<Description>red</Description>"),
	})
	told := call(t, 0, "stats", "in", "--backend=cpu").stderr
	wantPhrases(t, told, "a.jp2.aux.xml", "--nodata=-9999 ", "b.jp2.msk")
	if strings.Contains(told, "c.jp2") {
		t.Errorf("a sidecar that declares nothing empty is told of:\n%s", told)
	}
	if told := call(t, 0, "stats", "in/a.jp2", "--backend=cpu", "--nodata=0").stderr; strings.Contains(told, sidecarIgnored) {
		t.Errorf("with a value given:\n%s", told)
	}
}
