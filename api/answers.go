package api

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/storage/blob"
)

func (s *server) postStats(w http.ResponseWriter, r *http.Request, o options.Set) error {
	return s.askUpload(w, r, ask.Stats, o)
}

func (s *server) postDecode(w http.ResponseWriter, r *http.Request, o options.Set) error {
	return s.askUpload(w, r, ask.Decode, o)
}

// postValidate takes a file in any state, and so keeps it only if asked to.
func (s *server) postValidate(w http.ResponseWriter, r *http.Request, o options.Set) error {
	o.Store, o.Partial = cmp.Or(o.Store, new(false)), true
	return s.askUpload(w, r, ask.Validate, o)
}

func (s *server) postTranscode(w http.ResponseWriter, r *http.Request, o options.Set) error {
	return s.askUpload(w, r, ask.Transcode, o)
}

func (s *server) askUpload(w http.ResponseWriter, r *http.Request, kind *ask.Kind, o options.Set) error {
	if o.Stack && !takesStacks(kind.Scope) {
		return invalid("this route takes one file: leave stack out")
	} else if o.Stack {
		return s.askStack(w, r, kind, o)
	}
	upload, err := s.receiveOne(r, &o, kind.Scope)
	if err != nil {
		return err
	}
	defer upload.discard()
	if upload.archive != "" {
		return s.askProduct(w, r, kind, o, upload)
	}
	return s.answer(w, func(reply catalog.Reply) error {
		zoned := o // Its zones are garbage once the request has run, however slowly the answer is read.
		release, err := s.applyZones(r.Context(), upload.zones, &zoned)
		if err != nil {
			return err
		}
		defer release()
		return s.Catalog.AskUpload(r.Context(), kind, upload.file, zoned, reply)
	})
}

func (s *server) getStats(w http.ResponseWriter, r *http.Request, o options.Set) error {
	return s.answer(w, func(reply catalog.Reply) error {
		return s.Catalog.AskImage(r.Context(), ask.Stats, pathID(r), o, reply)
	})
}

func (s *server) getPixels(w http.ResponseWriter, r *http.Request, o options.Set) error {
	return s.answer(w, func(reply catalog.Reply) error {
		return s.Catalog.AskImage(r.Context(), ask.Decode, pathID(r), o, reply)
	})
}

// answer sends the reply to a request. An output goes at once. A JSON result goes after the request has given its memory back.
func (s *server) answer(w http.ResponseWriter, request func(catalog.Reply) error) error {
	var body *blob.Staged
	err := request(func(result *report.Result, output func(io.Writer) error) error {
		if output != nil {
			return writePixels(w, result, output)
		}
		nameJob(w, result)
		text, err := result.JSON()
		if err == nil {
			body, err = s.spoolBytes(text)
		}
		return err
	})
	if body == nil {
		return err
	}
	return sendSpooled(w, http.StatusOK, body)
}

func nameJob(w http.ResponseWriter, result *report.Result) {
	if result.Job != nil {
		w.Header().Set("Subband-Job", *result.Job)
	}
}

// writePixels puts the result in headers, since the body is the pixels alone.
func writePixels(w http.ResponseWriter, result *report.Result, pixels func(io.Writer) error) error {
	nameJob(w, result)
	setHeaders(w, map[string]string{
		"Subband-Image":  result.Image,
		"Subband-Region": commaList(result.Region[:]),
		"Subband-Reduce": strconv.Itoa(result.Reduce),
		"Subband-Level":  strconv.Itoa(result.Level),
		"Subband-Frame":  strconv.Itoa(result.Frame),
		"Subband-Frames": strconv.Itoa(result.Frames),
	})
	return writeOutput(w, result, result.Image, pixels)
}

// writeOutput sends a file with the headers that hold of any number of images.
func writeOutput(w http.ResponseWriter, result *report.Result, stem string, output func(io.Writer) error) error {
	warnings, err := json.Marshal(result.Warnings)
	if err != nil {
		return err
	}
	format := formatOf(result)
	headers := map[string]string{
		"Content-Type":        format.MediaType(),
		"Content-Disposition": `inline; filename="` + stem + format.Extension() + `"`,
		"Subband-Backend":     result.Backend.Kind,
		"Subband-Device":      result.Backend.Device,
		"Subband-Cache":       result.Backend.Cache,
		"Subband-Warnings":    string(warnings),
		"Server-Timing": fmt.Sprintf("queue;dur=%.3f, prepare;dur=%.3f, execute;dur=%.3f",
			result.Timings.Queue, result.Timings.Prepare, result.Timings.Execute),
	}
	if where := result.Backend.Decompressed; where != "" {
		headers["Subband-Decompressed"] = where
	}
	if p := result.Pixels; p != nil {
		headers["Subband-Dtype"], headers["Subband-Shape"] = p.DType, commaList(p.Shape)
		if p.Bytes > 0 {
			headers["Content-Length"] = strconv.FormatInt(p.Bytes, 10)
		}
	}
	if t := result.Transcoding; t != nil {
		size := strconv.FormatInt(t.OutputBytes, 10)
		maps.Copy(headers, map[string]string{
			"Subband-Source-Sha256": t.SourceSHA256, "Subband-Output-Sha256": t.OutputSHA256, "Subband-Source-Layers": strconv.Itoa(t.SourceLayers),
			"Subband-Source-Bytes": strconv.FormatInt(t.SourceBytes, 10), "Subband-Output-Bytes": size, "Content-Length": size,
		})
	}
	setHeaders(w, headers)
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := output(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush() // The client need not wait while the pixels' memory is given back.
}

func setHeaders(w http.ResponseWriter, headers map[string]string) {
	for name, value := range headers {
		w.Header().Set(name, printable(value))
	}
}

func commaList(numbers []int) string {
	fields := make([]string, len(numbers))
	for i, n := range numbers {
		fields[i] = strconv.Itoa(n)
	}
	return strings.Join(fields, ",")
}

// printable escapes all but printable ASCII as JSON would, which leaves JSON valid and a header safe.
func printable(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if ' ' <= unit && unit <= '~' {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}
