package raster

import "encoding/binary"

// ICCHeaderBytes is the length of an ICC profile's header (ICC.1 7.2).
const ICCHeaderBytes = 128

// ICCRestriction tells what keeps a profile from being one of those that JP2 allows (T.800 I.3.2): a grey or
// matrix-based RGB profile of an input device or a display. It is empty for such a profile.
func ICCRestriction(profile []byte) string {
	const tagBytes = 12
	if len(profile) < ICCHeaderBytes+4 {
		return "it has no table of tags"
	}
	if class := string(profile[12:16]); class != "scnr" && class != "mntr" {
		return "it is not of an input device or a display"
	}
	if space := string(profile[16:20]); space != "GRAY" && space != "RGB " {
		return "it is neither grey nor RGB"
	}
	tags := profile[ICCHeaderBytes+4:]
	for range min(int64(binary.BigEndian.Uint32(profile[ICCHeaderBytes:])), int64(len(tags)/tagBytes)) {
		if string(tags[:4]) == "A2B0" {
			return "it is based on look-up tables"
		}
		tags = tags[tagBytes:]
	}
	return ""
}
