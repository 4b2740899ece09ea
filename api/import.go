package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/source"
)

// readImport recognises a body such as {"path": "scenes/2024"}, whose other members are options.
func readImport(body *bufio.Reader, o *options.Set) (path string, isImport bool, err error) {
	head, err := body.Peek(4)
	if err != nil && err != io.EOF {
		return "", false, err
	}
	if start := bytes.TrimLeft(head, "\xEF\xBB\xBF\xFF\xFE\x00 \t\r\n"); len(start) > 0 && start[0] != '{' {
		return "", false, nil
	}
	text, err := body.Peek(body.Size())
	if err != io.EOF {
		return "", false, err
	}
	var members object
	text, _ = io.ReadAll(withoutBOM(bytes.NewReader(text))) // Memory does not fail.
	if json.Unmarshal(text, &members) != nil || members["path"] == nil {
		return "", false, nil
	}
	if json.Unmarshal(members["path"], &path) != nil || path == "" {
		return "", true, invalid(`path must be a file, folder or URL below an --import-root, as a string; "." is all of it`)
	}
	delete(members, "path")
	return path, true, o.ApplyJSON(members, options.Upload|options.Import)
}

// importPath takes a file, or counts the files of a folder and leaves them for later.
func (d *delivery) importPath(ctx context.Context, path string) error {
	if d.ImportRoots.Empty() {
		return fault.New(fault.Forbidden, "this server imports no paths: start it with --import-root FOLDER, or send the file itself")
	}
	return d.ImportRoots.Walk(ctx, path, func(file intake.Entry, inFolder bool) error {
		if inFolder {
			d.folder = &path
			return d.limits.Count()
		}
		name := cmp.Or(d.options.Name, file.Name)
		if d.options.Link {
			return d.linkFile(ctx, received{name: name, link: file.Link})
		}
		content, err := file.Open()
		if err != nil {
			return err
		}
		defer func() { _ = content.Close() }() // It was only read.
		return d.receiver(ctx).receiveFile(newSniffer(d.limitFile(content)), name)
	})
}

// linkFile takes a file that is to be linked. If that is an archive, its files are.
func (d *delivery) linkFile(ctx context.Context, f received) error {
	linked, err := f.link(ctx)
	if err != nil {
		return err
	}
	head, err := linked.View(source.Range{Length: min(intake.HeadBytes, linked.Size())}, nil)
	if f.archive = intake.Recognise(head); err != nil || f.archive == "" {
		linked.Release()
		d.files = append(d.files, f)
		return err
	}
	f.linked = &linked
	d.files = append(d.files, f)
	return f.open().Check(ctx, &d.limits)
}

// limitFile holds a file that came in no body of its own to the limit of one.
func (s *server) limitFile(content io.ReadCloser) io.Reader {
	return limitedFile{http.MaxBytesReader(nil, content, s.MaxUploadBytes)}
}

type limitedFile struct{ io.Reader }

func (f limitedFile) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = fault.New(fault.TooLarge, "the file is larger than the limit of %d bytes: raise it with --max-upload-bytes", limit.Limit)
	}
	return n, err
}
