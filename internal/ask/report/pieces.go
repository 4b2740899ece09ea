package report

import (
	"encoding/json"
	"slices"

	"github.com/subband-dev/subband/internal/query/analysis"
)

// InPieces decodes a result's JSON a few zones at a time, since all at once they take over ten times their text.
// A result without zones is one piece.
func InPieces(text []byte, visit func(*Result) error) error {
	const zonesAtOnce = 256
	var whole struct {
		Result
		Zones []json.RawMessage `json:"zones"`
	}
	if err := json.Unmarshal(text, &whole); err != nil {
		return err
	}
	if len(whole.Zones) == 0 {
		return visit(&whole.Result)
	}
	for texts := range slices.Chunk(whole.Zones, zonesAtOnce) {
		piece := whole.Result
		piece.Zones = make([]analysis.Zone, len(texts))
		for i, text := range texts {
			if err := json.Unmarshal(text, &piece.Zones[i]); err != nil {
				return err
			}
		}
		if err := visit(&piece); err != nil {
			return err
		}
	}
	return nil
}
