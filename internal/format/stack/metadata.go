package stack

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
)

// MostMetadataBytes of a product's XML are read. ESA's have about 50 KiB.
const MostMetadataBytes = 1 << 20

// metadata is what a product's XML says of its bands.
type metadata struct {
	sensingTime       string
	baseline          float64
	files             map[string]bool    // without folder and extension
	quantification    map[string]float64 // by "AOT" and "WVP", and "" for reflectance
	offsets           map[int]float64    // by band_id
	nodata, saturated *int

	special string // what the next special value stands for
}

// parseMetadata goes by the elements' own names, since their parents have changed from baseline to baseline.
func parseMetadata(text []byte) (*metadata, error) {
	m := &metadata{files: map[string]bool{}, quantification: map[string]float64{}, offsets: map[int]float64{}}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	var open xml.StartElement
	var content []byte
	for {
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			open, content = token, nil
		case xml.CharData:
			content = append(content, token...)
		case xml.EndElement:
			err, open = m.take(open, strings.TrimSpace(string(content))), xml.StartElement{}
		}
		if err == io.EOF { //nolint:errorlint // A text that breaks off gives a syntax error.
			return m, nil
		} else if err != nil {
			return nil, badMetadata("is damaged or cut short (%.120v)", err)
		}
	}
}

func (m *metadata) take(e xml.StartElement, text string) (err error) {
	switch name := strings.TrimPrefix(strings.TrimPrefix(e.Name.Local, "L2A_"), "L1C_"); name {
	case "PRODUCT_START_TIME":
		_, err = time.Parse(time.RFC3339, text)
		m.sensingTime = text
	case "PROCESSING_BASELINE":
		m.baseline, err = strconv.ParseFloat(text, 64)
	case "IMAGE_FILE", "IMAGE_FILE_2A", "IMAGE_ID", "IMAGE_ID_2A":
		m.files[strings.TrimSuffix(path.Base(text), ".jp2")] = true
	case "QUANTIFICATION_VALUE", "BOA_QUANTIFICATION_VALUE":
		m.quantification[""], err = strconv.ParseFloat(text, 64)
	case "AOT_QUANTIFICATION_VALUE", "WVP_QUANTIFICATION_VALUE":
		m.quantification[name[:3]], err = strconv.ParseFloat(text, 64)
	case "BOA_ADD_OFFSET", "RADIO_ADD_OFFSET":
		for _, attribute := range e.Attr {
			if band, notNumber := strconv.Atoi(attribute.Value); attribute.Name.Local == "band_id" && notNumber == nil {
				m.offsets[band], err = strconv.ParseFloat(text, 64)
			}
		}
	case "SPECIAL_VALUE_TEXT":
		m.special = text
	case "SPECIAL_VALUE_INDEX":
		var value int
		switch value, err = strconv.Atoi(text); m.special {
		case "NODATA":
			m.nodata = &value
		case "SATURATED":
			m.saturated = &value
		}
	}
	return err
}

// rescale gives (value + offset) / quantification for one of allBands, and nil for the class map.
func (m *metadata) rescale(band int) (*container.Linear, error) {
	const firstWithOffsets = 4 // the baseline of January 2022
	name, spectral := allBands[band], band < len(spectralBands)
	if name == "SCL" {
		return nil, nil
	}
	quantification, offset, hasOffset := m.quantification[name], 0.0, true
	if spectral {
		quantification = m.quantification[""]
		offset, hasOffset = m.offsets[band]
	}
	switch {
	case !(quantification > 0) || math.IsInf(quantification, 0):
		return nil, badMetadata("gives %s no quantification value", name)
	case !hasOffset && (m.baseline >= firstWithOffsets || len(m.offsets) > 0):
		return nil, badMetadata("gives %s no offset, which its baseline has", name)
	}
	return &container.Linear{Scale: 1 / quantification, Offset: offset / quantification}, nil
}

func badMetadata(format string, args ...any) error {
	return fault.New(fault.Malformed, "the product's XML "+format+"; download it again", args...)
}
