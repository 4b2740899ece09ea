package api

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/intake"
)

const (
	mostFiles = 250_000
	// heldBytes of small files may wait in memory. Past that, a form's wait on disk.
	heldBytes = 32 << 20
	flushers  = 32
)

// A delivery is the files of one POST /v1/images. All are staged or listed before any is stored,
// so that a request that turns out bad leaves nothing behind.
type delivery struct {
	*server
	options options.Set
	limits  intake.Limits

	files    []received
	folder   *string // to import, instead of files
	held     int64
	flushing errgroup.Group
}

func (s *server) newDelivery(o options.Set) *delivery {
	return &delivery{server: s, options: o, limits: intake.Limits{MostFiles: mostFiles, MostBytes: s.MaxUploadBytes}}
}

// walk visits the files in order: as entries if they lie in a folder or an archive, and otherwise as they were received.
func (d *delivery) walk(ctx context.Context, entry func(intake.Entry) error, file func(received) error) (err error) {
	if d.folder != nil {
		err = d.ImportRoots.Walk(ctx, *d.folder, func(e intake.Entry, _ bool) error { return entry(e) })
	}
	for i := 0; i < len(d.files) && err == nil; i++ {
		switch f := d.files[i]; {
		case f.linked != nil:
			scratch := d.ImportRoots.NewScratch()
			err = f.open().Walk(ctx, func(e intake.Entry) error { return entry(d.ImportRoots.Linking(f.linked.Link, e, scratch)) })
		case f.archive != "":
			err = f.open().Walk(ctx, entry)
		default:
			err = file(f)
		}
	}
	return err
}

func (d *delivery) receiver(ctx context.Context) receiver {
	d.flushing.SetLimit(flushers)
	return receiver{server: d.server, options: &d.options, archives: true, take: func(f received) error {
		if d.files = append(d.files, f); f.archive != "" {
			return f.open().Check(ctx, &d.limits)
		}
		if f.file != nil && len(d.files) > 1 { // The request's own claim covers one file.
			if err := d.hold(f.file); err != nil {
				return err
			}
		}
		return d.limits.Count()
	}}
}

// hold keeps a small file in memory while there is room, and otherwise moves it to disk.
func (d *delivery) hold(file *blob.Staged) error {
	switch bytes := file.Memory(); {
	case bytes == 0:
	case !d.claimMore(bytes):
		return file.Flush()
	case d.held+bytes > heldBytes:
		d.flushing.Go(func() error { defer d.Memory.Uploads.Release(bytes); return file.Flush() })
	default:
		d.held += bytes
	}
	return nil
}

func (f received) open() intake.Archive {
	if f.linked != nil {
		return intake.Archive{Format: f.archive, Data: f.linked.Source, Size: f.linked.Size()}
	}
	return intake.Archive{Format: f.archive, Data: readStaged(f.file), Size: f.file.Size}
}

func (d *delivery) several() bool { return len(d.files) != 1 || d.files[0].archive != "" }

func (d *delivery) discard() {
	_ = d.flushing.Wait() // Storing a file flushes it again, and meets any error.
	for _, f := range d.files {
		f.discard()
	}
	d.Memory.Uploads.Release(d.held)
}
