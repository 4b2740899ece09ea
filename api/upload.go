package api

import (
	"bufio"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/subband-dev/subband/internal/blob"
	"github.com/subband-dev/subband/internal/container"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/options"
)

// A received file is staged, or was refused on sight.
type received struct {
	name    string
	file    *blob.Staged
	refusal error
}

// receive calls take for each file of the body, in order. The staged file is then take's to discard.
func (s *server) receive(r *http.Request, name string, take func(received) error) error {
	if r.ContentLength > s.MaxUploadBytes {
		return s.uploadTooLarge()
	}
	body := newSniffer(clientReader{http.MaxBytesReader(nil, r.Body, s.MaxUploadBytes), s.uploadTooLarge})
	foreign, err := sniff(body)
	if err != nil {
		return err
	}
	// The label decides nothing for a file that we know by its bytes.
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if foreign == nil || mediaType != "multipart/form-data" || parameters["boundary"] == "" {
		return s.receiveFile(body, name, take)
	}
	if err := s.receiveParts(multipart.NewReader(body, parameters["boundary"]), name, take); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, body) // Only at the body's end does the server notice a client leaving.
	return err
}

func (s *server) receiveParts(parts *multipart.Reader, name string, take func(received) error) error {
	for n := 0; ; n++ {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF && n == 0:
			return fault.New(fault.InvalidRequest, "the form holds no file: attach one, as curl does with -F file=@scan.jph")
		case err == io.EOF:
			return nil
		case err != nil:
			return bodyFault(err, s.uploadTooLarge)
		case n > 0 && name != "":
			return fault.New(fault.InvalidRequest, "name labels a single file: leave it out, and each part is labelled by its filename")
		}
		content := newSniffer(clientReader{part, s.uploadTooLarge})
		if foreign, _ := sniff(content); foreign != nil && part.FileName() == "" && part.FormName() != "file" {
			return fault.New(fault.InvalidRequest, "the form field %s is not a file: options go in the query, as in ?reduce=1", options.Quote(part.FormName()))
		}
		label := name
		if label == "" {
			label = part.FileName()
		}
		if err := s.receiveFile(content, label, take); err != nil {
			return err
		}
	}
}

func (s *server) receiveFile(content *bufio.Reader, name string, take func(received) error) error {
	foreign, err := sniff(content)
	if err != nil {
		return err
	}
	if foreign != nil {
		return take(received{name: name, refusal: foreign})
	}
	file, err := s.Store.Blobs().Stage(func(w io.Writer) error { _, err := content.WriteTo(w); return err })
	if err != nil {
		return err
	}
	return take(received{name: name, file: file})
}

// receiveOne stages the only file of the body.
func (s *server) receiveOne(r *http.Request, name string) (only received, err error) {
	err = s.receive(r, name, func(next received) error {
		if only.file == nil {
			only = next
			return next.refusal
		}
		next.discard()
		return fault.New(fault.InvalidRequest, "this route takes one file: store several with POST /v1/images, and ask about them with POST /v1/jobs")
	})
	if err != nil {
		only.discard()
	}
	return only, err
}

func (f received) discard() {
	if f.file != nil {
		f.file.Discard()
	}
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

func (s *server) uploadTooLarge() error {
	return fault.New(fault.TooLarge, "the body is larger than the limit of %d bytes: raise it with --max-upload-bytes", s.MaxUploadBytes)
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
