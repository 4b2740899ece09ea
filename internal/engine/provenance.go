package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/subband-dev/subband/internal/storage/source"
)

// provenance starts the comment in which a transcoded file names its source, by the hash of that file's bytes.
const provenance = "Transcoded from the file with SHA-256 "

// FileSHA256 is the hash of all of a file's bytes, in hexadecimal.
func FileSHA256(ctx context.Context, src *source.Source) (string, error) {
	const step = 1 << 20
	sum := sha256.New()
	var scratch []byte
	for at := int64(0); at < src.Size(); at += step {
		data, err := src.View(source.Range{Offset: at, Length: min(step, src.Size()-at)}, &scratch)
		if err != nil {
			return "", err
		}
		if sum.Write(data); ctx.Err() != nil {
			return "", ctx.Err()
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// TranscodedFrom gives the FileSHA256 of the source that a whole output of Transcode was made from, and "" for any other file.
func (e *Engine) TranscodedFrom(src *source.Source) (hash string) {
	file, err := e.open(Input{Source: src})
	if err != nil {
		return ""
	}
	if info := file.Info(); info.Coder != "ht" || TranscodedFormat(&info) == "" {
		return ""
	}
	stream := file.Levels[0].Model.Stream
	comment, err := stream.LastComment(src)
	if hash, ok := strings.CutPrefix(comment, provenance); ok && err == nil && stream.Ended {
		return hash
	}
	return ""
}
