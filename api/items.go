package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
)

const itemPage = 1000

type itemBody struct {
	Index  int               `json:"index"`
	Image  string            `json:"image"`
	Images map[string]string `json:"images,omitempty"`
	Name   string            `json:"name"`
	State  string            `json:"state"`
	Result json.RawMessage   `json:"result,omitempty"`
	Error  *problem          `json:"error,omitempty"`
}

func newItemBody(i store.Item) itemBody {
	body := itemBody{Index: i.Index, Image: i.Image, Images: i.Options.ImageIDs(), Name: i.Name, State: i.State, Result: i.Result}
	if i.Error != nil {
		body.Error = problemOf(i.Error)
	}
	return body
}

func (s *server) listItems(w http.ResponseWriter, r *http.Request, o options.Set) error {
	job, err := s.Store.Job(r.Context(), pathID(r))
	if err != nil {
		return err
	}
	if o.Verdict != nil && job.Kind != ask.Validate.Name {
		return invalid(`valid picks among the items of a "validate" job, and this one's kind is %q: leave it out`, job.Kind)
	}
	if o.Format == "" || o.Format == "json" {
		return s.sendItemPage(w, r, job, o)
	}
	if o.Cursor != "" || o.Limit != 0 {
		return invalid("format=%s streams every item: leave out cursor and limit, or use format=json", o.Format)
	}
	if o.Format == "csv" {
		return s.streamCSV(r.Context(), w, job, o)
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	return s.streamItems(r.Context(), w, job, o, func(w io.Writer, item store.Item) error { return writeItem(w, item, "\n") })
}

const (
	// pageBytes of rows end a page early: a result with zones can take many megabytes.
	pageBytes = 4 << 20
	// A row is held by the database's driver, by us, and in part decoded for CSV.
	rowCopies = 4
)

// spoolItems writes a page of items aside, so that their memory is not held while a client reads.
func (s *server) spoolItems(ctx context.Context, page store.ItemPage, write func(w io.Writer, items []store.Item, next string) error) (*blob.Staged, error) {
	for page.Bytes = pageBytes; ; {
		release, err := s.Memory.For(rowCopies*page.Bytes).ClaimUpTo(ctx, rowCopies*page.Bytes)
		if err != nil {
			return nil, err
		}
		var body *blob.Staged
		items, next, needed, err := s.Store.ReadItems(ctx, page)
		if err == nil && needed == 0 {
			body, err = s.Store.Blobs().StageScratch(func(w io.Writer) error { return write(w, items, next) })
		}
		if release(); err != nil || needed == 0 {
			return body, err
		}
		page.Bytes = needed
	}
}

func (s *server) sendItemPage(w http.ResponseWriter, r *http.Request, job store.Job, o options.Set) error {
	page := store.ItemPage{Job: job.ID, State: o.State, Valid: o.Verdict, Cursor: o.Cursor, Limit: cmp.Or(o.Limit, itemPage)}
	body, err := s.spoolItems(r.Context(), page, func(body io.Writer, items []store.Item, next string) error {
		_, err := io.WriteString(body, `{"items":[`)
		for i := 0; i < len(items) && err == nil; i++ {
			separator := ","
			if i == len(items)-1 {
				separator = ""
			}
			err = writeItem(body, items[i], separator)
		}
		cursor, _ := json.Marshal(linkNext(w, r, next)) // It is a string or nil.
		_, endErr := fmt.Fprintf(body, `],"next":%s}`+"\n", cursor)
		return cmp.Or(err, endErr)
	})
	if err != nil {
		return err
	}
	return sendSpooled(w, http.StatusOK, body)
}

// writeItem copies the result as it is stored, where an encoder would check and copy it again.
func writeItem(w io.Writer, item store.Item, after string) error {
	body := newItemBody(item)
	body.Result = nil
	text, err := marshal(body)
	if err != nil {
		return err
	}
	pieces := net.Buffers{bytes.TrimSuffix(text, []byte("}\n"))}
	if item.Result != nil {
		pieces = append(pieces, []byte(`,"result":`), bytes.TrimSpace(item.Result))
	}
	pieces = append(pieces, []byte("}"+after))
	_, err = pieces.WriteTo(w)
	return err
}

// streamItems goes by pages, so that a slow client holds neither memory nor a database connection.
func (s *server) streamItems(ctx context.Context, w io.Writer, job store.Job, o options.Set, write func(io.Writer, store.Item) error) error {
	for page := (store.ItemPage{Job: job.ID, State: o.State, Valid: o.Verdict, Cursor: "0", Limit: itemPage}); page.Cursor != ""; {
		body, err := s.spoolItems(ctx, page, func(w io.Writer, items []store.Item, next string) (err error) {
			page.Cursor = next
			for i := 0; i < len(items) && err == nil; i++ {
				err = write(w, items[i])
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := copySpooled(w, body); err != nil {
			return err
		}
	}
	return nil
}

// widenTable gives a table the columns that a job's items need. It reads their own zones, one item's at a time.
func (s *server) widenTable(ctx context.Context, table *ask.Table, job string) error {
	largest, err := s.Store.LargestOptions(ctx, job)
	if err != nil {
		return err
	}
	release, err := memory.ClaimZones(ctx, s.Memory.Zones, largest)
	if err != nil {
		return err
	}
	defer release()
	return s.Store.EachOptions(ctx, job, table.Widen)
}

// streamCSV writes a row for each band of each item, or of each of its zones, and one for an item without statistics.
func (s *server) streamCSV(ctx context.Context, w http.ResponseWriter, job store.Job, o options.Set) error {
	table := ask.NewTable(ask.KindNamed(job.Kind), ask.ForSpreadsheets)
	table.AddProperties(job.Options.Properties())
	if err := s.widenTable(ctx, table, job.ID); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+job.ID+`.csv"`)
	if err := csv.NewWriter(w).WriteAll([][]string{table.Header()}); err != nil {
		return err
	}
	return s.streamItems(ctx, w, job, o, func(w io.Writer, stored store.Item) error {
		item := ask.Item{Index: stored.Index, Image: stored.Image, Name: stored.Name, State: stored.State}
		if stored.Error != nil {
			item.Error = &fault.Error{Code: stored.Error.Code, Detail: problemOf(stored.Error).Detail}
		}
		rows := csv.NewWriter(w)
		if stored.Result == nil {
			return table.WriteCSV(rows, item)
		}
		return report.InPieces(stored.Result, func(piece *report.Result) error {
			item.Result = piece
			return table.WriteCSV(rows, item)
		})
	})
}

func (s *server) getItemPixels(w http.ResponseWriter, r *http.Request, _ options.Set) error {
	job, item, err := s.decodedItem(r)
	if err != nil {
		return err
	}
	if item.OutputKey == "" {
		// POST /v1/decode keeps its options and its file, which together are as good as the output.
		return s.Catalog.AskImage(r.Context(), ask.KindNamed(job.Kind), item.Image, item.Options, func(result *report.Result, pixels func(io.Writer) error) error {
			result.Job = &job.ID
			return writePixels(w, result, pixels)
		})
	}
	var result report.Result
	if err := json.Unmarshal(item.Result, &result); err != nil {
		return err
	}
	output := s.Store.OpenOutput(r.Context(), item)
	defer output.Release()
	w.Header().Set("Content-Length", strconv.FormatInt(item.OutputBytes, 10))
	return writePixels(w, &result, func(w io.Writer) error {
		_, err := io.CopyN(w, io.NewSectionReader(output, 0, item.OutputBytes), item.OutputBytes)
		return err
	})
}

// decodedItem returns the item in the route, or why it has no pixels.
func (s *server) decodedItem(r *http.Request) (job store.Job, item store.Item, err error) {
	if job, err = s.Store.Job(r.Context(), pathID(r)); err != nil {
		return job, item, err
	}
	text := chi.URLParam(r, "index")
	index, err := strconv.Atoi(text)
	if err != nil || index < 0 || index >= job.Total {
		return job, item, fault.New(fault.NotFound, "there is no item %s: the job has %d, counted from 0", options.Quote(text), job.Total)
	}
	if !ask.KindNamed(job.Kind).HasOutput {
		return job, item, fault.New(fault.NotFound, `a job of kind %q keeps no pixels: use kind "decode", or GET /v1/images/{id}/pixels`, job.Kind)
	}
	items, err := s.Store.Items(r.Context(), job.ID, index, index+1)
	if err != nil {
		return job, item, err
	}
	if len(items) == 0 {
		return job, item, fault.New(fault.NotFound, "the job was deleted a moment ago")
	}
	if item = items[0]; item.Error != nil {
		return job, item, item.Error
	} else if item.Result == nil {
		return job, item, fault.New(fault.NotFound, "item %d is %s, so it has no pixels: GET /v1/jobs/%s?wait=30s waits for the job", index, item.State, job.ID)
	}
	return job, item, nil
}
