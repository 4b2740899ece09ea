package api

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/format/stack"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/intake"
)

// A received file is staged, is about to be, is to be linked, or was refused on sight.
type received struct {
	name    string
	file    *blob.Staged
	archive intake.Format // set if the file is one
	data    []byte        // of an archive's small file, which is hashed later, with others on all cores
	link    func(context.Context) (intake.Linked, error)
	linked  *intake.Linked // in place of file, for an archive whose files are to be linked
	refusal error
	zones   *blob.Staged // that came in one form with the only file
}

func (f received) upload() catalog.Upload {
	return catalog.Upload{Staged: f.file, Link: f.link, Name: f.name, Refusal: f.refusal}
}

func (f received) memory() int64 {
	if f.file != nil {
		return f.file.Memory()
	}
	return int64(len(f.data))
}

func (f received) discard() {
	if f.file != nil {
		f.file.Discard()
	}
	if f.zones != nil {
		f.zones.Discard()
	}
	if f.linked != nil {
		f.linked.Release()
	}
}

// A receiver reads the files of a body.
type receiver struct {
	*server
	options  *options.Set
	scope    options.Scope
	archives bool   // whether they are welcome
	advice   string // follows the refusal of a foreign file

	declaredSize int64 // of an archive's file

	// take gets each file in order, and must discard it.
	take func(received) error
	// takeZones gets the zones of a form, and must discard them. It is needed only if the scope has zones.
	takeZones func(*blob.Staged) error
}

func (s *server) openBody(r *http.Request) (*bufio.Reader, error) {
	if r.ContentLength > s.MaxUploadBytes {
		return nil, s.uploadTooLarge()
	}
	return newSniffer(clientReader{http.MaxBytesReader(nil, r.Body, s.MaxUploadBytes), s.uploadTooLarge}), nil
}

func (v receiver) receive(r *http.Request, body *bufio.Reader) error {
	foreign, err := sniff(body)
	if err != nil {
		return err
	}
	// The label decides nothing for a file that we know by its bytes.
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if foreign == nil || mediaType != "multipart/form-data" || parameters["boundary"] == "" {
		v.advice = adviceOn(r, body)
		return v.receiveFile(body, v.options.Name)
	}
	if err := v.receiveParts(multipart.NewReader(body, parameters["boundary"])); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, body) // Only at the body's end does the server notice a client leaving.
	return err
}

// adviceOn is for a body that was never meant as a plain file.
func adviceOn(r *http.Request, body *bufio.Reader) string {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return ". A Content-Encoding is not undone: send the file as it is"
	}
	if head, _ := body.Peek(1); string(head) == "{" && !isForPage(r.Context()) {
		return `. To ask about a stored file, use GET /v1/images/{id}/stats or POST /v1/jobs; to import one, POST {"path": ...} to /v1/images`
	}
	return ""
}

func (v receiver) receiveParts(parts *multipart.Reader) error {
	content := newSniffer(nil)
	for files := 0; ; {
		part, err := parts.NextPart()
		switch closed := err == io.EOF; { //nolint:errorlint // A form that breaks off gives a wrapped io.EOF.
		case closed && files == 0:
			return invalid("the form holds no file: attach one, as curl does with -F file=@scan.jph")
		case closed:
			return nil
		case err != nil:
			return bodyFault(err, v.uploadTooLarge)
		}
		content.Reset(clientReader{part, v.uploadTooLarge})
		if part.FormName() == "zones" {
			err = v.receiveZones(content)
		} else if files++; files > 1 && v.options.Name != "" && !v.options.Stack {
			err = invalid("name labels a single file: leave it out, and each part is labelled by its filename")
		} else {
			err = v.receivePart(part, content)
		}
		if err != nil {
			return err
		}
	}
}

func (v receiver) receivePart(part *multipart.Part, content *bufio.Reader) error {
	if part.FileName() == "" && part.FormName() != "file" {
		if foreign, err := sniff(content); err != nil {
			return err
		} else if foreign != nil {
			return invalid("the form field %s is not a file: options other than zones go in the query, as in ?reduce=1", options.Quote(part.FormName()))
		}
	}
	if v.options.Stack { // The name is the stack's.
		return v.receiveFile(content, part.FileName())
	}
	return v.receiveFile(content, cmp.Or(v.options.Name, part.FileName()))
}

// receiveZones keeps zones on disk, so that they hold no memory while the rest of the body comes.
func (v receiver) receiveZones(content io.Reader) error {
	if v.scope&options.Stats == 0 {
		return v.options.Apply("zones", "", v.scope) // which says where zones belong
	}
	text, err := v.Store.Blobs().StageScratch(func(w io.Writer) error {
		_, err := io.Copy(w, io.LimitReader(withoutBOM(content), options.LongestZones+1)) // One byte more lets the option refuse it.
		return err
	})
	if err != nil {
		return err
	}
	return v.takeZones(text)
}

// zonesTaker keeps a form's zones with its only file.
func zonesTaker(only *received, o *options.Set) func(*blob.Staged) error {
	return func(text *blob.Staged) error {
		if only.zones == nil && o.Zones == nil {
			only.zones = text
			return nil
		}
		text.Discard()
		return invalid("zones is given more than once: give it once, in the query or in the form")
	}
}

// applyZones gives o the zones of a form, if there are any. They take memory until release.
func (s *server) applyZones(ctx context.Context, text *blob.Staged, o *options.Set) (release func(), err error) {
	if text == nil {
		return func() {}, nil
	}
	if release, err = memory.ClaimZones(ctx, s.Memory.Zones, text.Size); err != nil {
		return nil, err
	}
	var zones strings.Builder
	zones.Grow(int(text.Size))
	if _, err = io.Copy(&zones, readStaged(text)); err == nil {
		err = o.Apply("zones", zones.String(), options.Stats)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (v receiver) receiveFile(content *bufio.Reader, name string) error {
	f, err := v.stage(content, name)
	if err != nil {
		return err
	}
	return v.take(f)
}

func (v receiver) stage(content *bufio.Reader, name string) (f received, err error) {
	f.name = name
	if f.refusal, err = sniff(content); err != nil {
		return f, err
	}
	if f.refusal != nil && v.scope&options.Validate == 0 { // A validation takes any file, even an archive, for what it is.
		head, err := content.Peek(min(intake.HeadBytes, max(content.Buffered(), v.archiveHead())))
		if err != nil && err != io.EOF {
			return f, err
		}
		switch f.archive = intake.Recognise(head); {
		case f.archive != "" && !v.archives && !takesStacks(v.scope):
			return received{name: name, refusal: unwantedArchive(f.archive)}, nil
		case stack.IsMetadata(name): // Its product is read from it.
		case v.archives && v.options.Partial: // It is stored for a validate job to report.
		case f.archive == "" && (v.options.DType == "" || len(head) == 0):
			return received{name: name, refusal: fmt.Errorf("%w%s", f.refusal, v.advice)}, nil
		}
	}
	f.refusal = nil
	fill := func(w io.Writer) error { _, err := content.WriteTo(w); return err }
	switch {
	case f.archive != "":
		f.file, err = v.Store.Blobs().StageScratch(fill)
	case v.declaredSize > 0 && v.declaredSize <= blob.MemoryBytes:
		f.data, err = readDeclared(content, v.declaredSize)
	default:
		f.file, err = v.Store.Blobs().Stage(fill)
	}
	return f, err
}

func unwantedArchive(format intake.Format) error {
	return fault.WithRemedy(fault.New(fault.UnsupportedFormat, "the file looks like a %s archive", format), fault.SendArchive)
}

// archiveHead is how much is worth waiting for before a foreign file is refused.
func (v receiver) archiveHead() int {
	if v.archives {
		return intake.HeadBytes
	}
	return container.SniffBytes
}

// receiveOne stages the only file of the body, with any zones, and gives o its name.
func (s *server) receiveOne(r *http.Request, o *options.Set, scope options.Scope) (only received, err error) {
	body, err := s.openBody(r)
	if err != nil {
		return only, err
	}
	err = receiver{server: s, options: o, scope: scope, takeZones: zonesTaker(&only, o), take: func(next received) error {
		if only.file == nil {
			next.zones = only.zones
			only = next
			return next.refusal
		}
		next.discard()
		return invalid("this route takes one file: store several with POST /v1/images, and ask about them with POST /v1/jobs")
	}}.receive(r, body)
	if err != nil {
		only.discard()
	}
	o.Name = only.name
	return only, err
}

func newSniffer(r io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(r, max(container.SniffBytes, 64<<10))
}

// sniff says why the content cannot be a file of ours, if so, and consumes none of it.
func sniff(content *bufio.Reader) (foreign, err error) {
	head, err := content.Peek(container.SniffBytes)
	if err != nil && err != io.EOF {
		return nil, err
	}
	return container.Sniff(head), nil
}

// withoutBOM reads text as Windows tools write it too: with a byte-order mark, even in UTF-16.
func withoutBOM(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func (s *server) uploadTooLarge() error {
	return fault.OverLimit(fault.MaxUploadBytes, "the upload is larger than the limit of %d bytes", s.MaxUploadBytes)
}

// clientReader marks a failure to read the body as the client's, to tell it from one to store it.
type clientReader struct {
	io.Reader
	tooLarge func() error
}

func (c clientReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = bodyFault(err, c.tooLarge)
	}
	return n, err
}

func bodyFault(err error, tooLarge func() error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge()
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	return fault.New(fault.InvalidRequest, "the body broke off or is badly framed (%v): send it again", err)
}
