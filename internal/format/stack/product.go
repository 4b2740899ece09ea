package stack

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
)

// spectralBands are in the order of the metadata's band_id. With the layers of Level-2A, that is the order of a product's bands.
var (
	spectralBands = []string{"B01", "B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B09", "B10", "B11", "B12"}
	allBands      = slices.Concat(spectralBands, []string{"AOT", "WVP", "SCL"})
	// nativeResolutions are those of spectralBands in Level-1C, whose names give none.
	nativeResolutions = []int{60, 10, 10, 10, 20, 20, 20, 10, 20, 60, 60, 20, 20}

	bandName     = regexp.MustCompile(`_(B0[1-9]|B1[0-2]|B8A|AOT|WVP|SCL)(?:_([126]0)m)?\.jp2$`)
	metadataName = regexp.MustCompile(`^(MTD_MSIL(1C|2A)|S2._(OPER|USER)_MTD_SAFL(1C|2A)_.*)\.xml$`)
)

// IsMetadata reports whether a name is that of a product's XML.
func IsMetadata(name string) bool { return metadataName.MatchString(path.Base(name)) }

// isBand reports whether a name is that of a product's band. The masks of its quality data are named after bands too.
func isBand(name string) bool {
	return bandName.MatchString(name) && !strings.Contains(path.Base(name), "MSK_")
}

// IsProductPart reports whether a name is that of a file that a product is read from.
func IsProductPart(name string) bool { return isBand(name) || IsMetadata(name) }

// productFolder returns the start of a name, up to its last folder whose name ends in .SAFE, or "".
func productFolder(name string) string {
	const suffix = ".SAFE/"
	if i := strings.LastIndex(name, suffix); i >= 0 {
		return name[:i+len(suffix)-1]
	}
	return ""
}

// Products tells from some files' names which of them belong to products. Its zero value knows none.
type Products struct{ folders map[string]bool }

// Note takes a name into account.
func (p *Products) Note(name string) {
	if IsMetadata(name) {
		if p.folders == nil {
			p.folders = map[string]bool{}
		}
		p.folders[path.Dir(name)] = true
	}
}

// Of returns the folder of the product that a file is in: the nearest that has a product's XML, or is named as one.
func (p *Products) Of(name string) (folder string, found bool) {
	named := productFolder(name)
	for folder = path.Dir(name); ; folder = path.Dir(folder) {
		// Other images may lie beside an XML that has no folder of its own.
		if named != "" && folder == path.Clean(named) || p.folders[folder] && (named != "" || belongs(name)) {
			return folder, true
		}
		if folder == path.Dir(folder) {
			return "", false
		}
	}
}

func belongs(name string) bool {
	return isBand(name) || IsSideFile(name) || strings.Contains("/"+name, "/GRANULE/")
}

func findProducts(files []File) (stacks []Stack) {
	var products Products
	for _, f := range files {
		products.Note(f.Name)
	}
	byFolder := map[string][]File{}
	for _, f := range files {
		if folder, found := products.Of(f.Name); found {
			byFolder[folder] = append(byFolder[folder], f)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		name := path.Base(folder)
		if name == "." {
			name = ""
		}
		manifest, members, err := describeProduct(byFolder[folder])
		if err != nil {
			stacks = append(stacks, Stack{Name: name, Err: err})
		} else {
			stacks = append(stacks, newStack(name, manifest, members))
		}
	}
	return stacks
}

func describeProduct(files []File) (manifest container.Manifest, members []File, err error) {
	i := slices.IndexFunc(files, func(f File) bool { return IsMetadata(f.Name) })
	if i < 0 {
		return manifest, nil, invalid("the product lacks its MTD_MSIL2A.xml or MTD_MSIL1C.xml, which has the offset of its values; download that into its folder")
	} else if files[i].Err != nil {
		return manifest, nil, fmt.Errorf("the product's XML cannot be read: %w", files[i].Err)
	}
	meta, err := parseMetadata(files[i].Metadata)
	if err != nil {
		return manifest, nil, err
	}
	manifest = container.Manifest{Container: container.Product, SensingTime: meta.sensingTime, Nodata: meta.nodata, Saturated: meta.saturated}
	members = slices.DeleteFunc(slices.Clone(files), func(f File) bool { return !isBand(f.Name) })
	members = slices.DeleteFunc(members, func(f File) bool {
		base := path.Base(f.Name)
		if f.Err == nil && !meta.files[strings.TrimSuffix(base, ".jp2")] {
			f.Err = invalid("the product's XML does not list it")
		}
		if f.Err != nil {
			manifest.Warnings = fault.AddWarnings(manifest.Warnings,
				fault.Warning{Code: "band_left_out", Detail: fmt.Sprintf("%.80q, and maybe others, was left out of the product: %v", base, f.Err)})
		}
		return f.Err != nil
	})
	if len(members) == 0 {
		return manifest, nil, invalid("the product has none of the bands that its XML lists, or none that can be read; download them into its folder")
	}
	slices.SortFunc(members, func(a, b File) int {
		bandA, resolutionA := bandOf(a.Name)
		bandB, resolutionB := bandOf(b.Name)
		return cmp.Or(bandA-bandB, resolutionA-resolutionB)
	})
	for i, f := range members {
		band, resolution := bandOf(f.Name)
		m := container.Member{ID: f.ID, Band: allBands[band], Resolution: resolution}
		if i > 0 && manifest.Members[i-1].Band == m.Band && manifest.Members[i-1].Resolution == resolution {
			return manifest, nil, invalid("the product has two files of %s at %d m; keep one tile, and no copies", m.Band, resolution)
		}
		if m.Rescale, err = meta.rescale(band); err != nil {
			return manifest, nil, err
		}
		manifest.Members = append(manifest.Members, m)
	}
	return manifest, members, nil
}

// bandOf gives the index in allBands, and the metres, of a name that isBand.
func bandOf(name string) (band, resolution int) {
	match := bandName.FindStringSubmatch(name)
	band = slices.Index(allBands, match[1])
	if resolution, _ = strconv.Atoi(match[2]); resolution == 0 {
		resolution = nativeResolutions[min(band, len(nativeResolutions)-1)]
	}
	return band, resolution
}
