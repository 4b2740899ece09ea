package cli

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
)

// GDAL keeps what a format cannot hold in sidecars: files that have the image's name and one of these endings.
const (
	metadataSidecar = ".aux.xml"
	maskSidecar     = ".msk"
)

const (
	sidecarIgnored   = "sidecar_ignored"
	mostSidecarBytes = 16 << 20
)

func isRegular(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// isSidecar takes a mask for an image of its own, unless there is one that it belongs to.
func isSidecar(name string) bool {
	owner, isMask := strings.CutSuffix(name, maskSidecar)
	return strings.HasSuffix(name, metadataSidecar) || isMask && isRegular(owner)
}

// sidecarWarnings tells of empty pixels that only a sidecar declares.
func (s *session) sidecarWarnings(it *item) []fault.Warning {
	p := s.paths[it.path]
	if p.info == nil || p.name != it.name || s.options.Nodata == analysis.NoNodata {
		return nil
	}
	byBand, together := readSidecarNodata(p.name + metadataSidecar)
	hasMask := isTIFF(p.name + maskSidecar)
	if byBand == nil && together == "" && !hasMask {
		return nil
	}
	own, _ := s.engine.Inspect(engine.Input{Source: it.Source}) // It has just been read, and without its declarations all is told.
	var details []string
	tell := func(ending, format string, args ...any) {
		details = append(details, p.name+ending+" is not applied, and "+fmt.Sprintf(format, args...))
	}
	switch {
	case s.options.Nodata != "":
	case own.Palette && own.Alpha: // GDAL has made that entry transparent too.
	case own.Palette && len(byBand) == 1 && own.Nodata == "":
		tell(metadataSidecar, "declares the palette index %s empty; add color=raw and nodata=%[1]s for the other indices, "+
			"or convert the file to TIFF with gdal_translate", byBand[0])
	case len(byBand) > 1:
		tell(metadataSidecar, "gives the bands the no-data values %v; take one band at a time, with its value as --nodata", byBand)
	case len(byBand) == 1 && (own.Nodata == "" || own.Nodata.Float64() != byBand[0].Float64()):
		tell(metadataSidecar, "declares the no-data value %s; add nodata=%[1]s to leave those pixels out", byBand[0])
	case together != "" && !own.Mask:
		tell(metadataSidecar, "declares pixels empty whose bands are %.80q; leave them out with --mask", together)
	}
	if hasMask && !own.Mask {
		tell(maskSidecar, "is a mask; put it into the image with gdal_translate --config GDAL_TIFF_INTERNAL_MASK YES")
	}
	if details == nil {
		return nil
	}
	return []fault.Warning{{Code: sidecarIgnored, Detail: strings.Join(details, "; ")}}
}

// readSidecarNodata gives the bands' no-data values without repeats, and NODATA_VALUES. What cannot be read declares nothing.
func readSidecarNodata(name string) (byBand []raster.Decimal, together string) {
	var dataset struct {
		Nodata []string `xml:"PAMRasterBand>NoDataValue"`
		Items  []struct {
			Key   string `xml:"key,attr"`
			Value string `xml:",chardata"`
		} `xml:"Metadata>MDI"`
	}
	_ = xml.Unmarshal([]byte(strings.ToValidUTF8(headOf(name, mostSidecarBytes), "")), &dataset) // It keeps what came before any damage.
	for _, text := range dataset.Nodata {
		value, ok := raster.ParseDecimal(strings.TrimSpace(text))
		if ok && value != raster.NaN && !slices.Contains(byBand, value) { // NaN is always left out.
			byBand = append(byBand, value)
		}
	}
	for _, entry := range dataset.Items {
		if entry.Key == "NODATA_VALUES" {
			together = entry.Value
		}
	}
	return byBand, together
}

func isTIFF(name string) bool {
	return slices.Contains([]string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, headOf(name, 4))
}

// headOf gives as much as can be read of a plain file's first bytes.
func headOf(name string, length int64) string {
	if !isRegular(name) {
		return ""
	}
	opened, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = opened.Close() }()
	head, _ := io.ReadAll(io.LimitReader(opened, length))
	return string(head)
}
