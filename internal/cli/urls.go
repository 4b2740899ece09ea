package cli

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/remote"
)

const (
	// fetchedBytes hold the ranges that were read last from servers.
	fetchedBytes = 128 << 20
	// urlsAhead are opened before their turn, since each takes a round trip.
	urlsAhead = 16
	// mostDownloadBytes bound the copy of a file whose server ignores Range.
	mostDownloadBytes = 16 << 30
)

// A remoteFile is read in place, by ranges.
type remoteFile struct {
	link     func() (intake.Linked, error) // opens it once, however often it is called
	download func() (io.ReadCloser, error)
}

// listURL expands a bucket's folder, in order of name. Names leave out a URL's password and query.
func listURL(ctx context.Context, arg string, getenv func(string) string, cache *remote.Cache) (paths []*inputPath) {
	location, err := intake.ParseLocation(arg, getenv)
	switch {
	case err != nil:
		err = fault.New(fault.InvalidRequest, "%v", err)
	case location.Folder != "":
		return listPath(location.Folder)
	default:
		err = intake.WalkURL(ctx, location, cache, func(file intake.Entry, relative string, inFolder bool) error {
			link := sync.OnceValues(func() (intake.Linked, error) { return file.Link(ctx) })
			paths = append(paths, &inputPath{name: file.Name, relative: relative, inFolder: inFolder, remote: &remoteFile{link, file.Open}})
			return nil
		})
	}
	if err == nil && paths == nil {
		err = errEmptyFolder
	}
	if err != nil {
		paths = append(paths, &inputPath{name: intake.WithoutSecrets(arg), err: err})
	}
	return paths
}

// openAhead starts to open the URLs that come after path i.
func openAhead(paths []*inputPath, i int) {
	first := i + urlsAhead
	if i == 0 {
		first = 1
	}
	for _, p := range paths[min(first, len(paths)):min(i+urlsAhead+1, len(paths))] {
		if p.remote != nil {
			go func() { _, _ = p.remote.link() }() // Its turn meets any error.
		}
	}
}

func (p *inputPath) openRemote() (*file, error) {
	linked, err := p.remote.link()
	if err == nil {
		return &file{Source: linked.Source, link: &linked.Link}, nil
	} else if !errors.Is(err, remote.ErrNoRanges) {
		return nil, err
	}
	if p.piped == nil {
		if p.piped, p.err = p.remote.copy(); p.err != nil {
			return nil, p.err
		}
	}
	return &file{Source: p.piped.Source}, nil
}

func (r *remoteFile) copy() (*file, error) {
	body, err := r.download()
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	copied, err := spool(http.MaxBytesReader(nil, body, mostDownloadBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = fault.New(fault.TooLarge, "the server ignores Range, and the file is over %s: download it, and name the copy", inBytes(mostDownloadBytes))
	}
	return copied, err
}
