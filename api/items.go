package api

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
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
	if o.Format == "" || o.Format == "json" {
		items, next, err := s.Store.ItemPage(r.Context(), job.ID, o.State, o.Cursor, cmp.Or(o.Limit, itemPage))
		if err != nil {
			return err
		}
		return writePage(w, r, "items", items, next, newItemBody)
	}
	if o.Cursor != "" || o.Limit != 0 {
		return invalid("format=%s streams every item: leave out cursor and limit, or use format=json", o.Format)
	}
	if o.Format == "csv" {
		return s.writeCSV(r.Context(), w, job, o.State)
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	lines := json.NewEncoder(w)
	return s.eachItem(r.Context(), job, o.State, func(item store.Item) error { return lines.Encode(newItemBody(item)) })
}

// writeCSV writes a row for each band of each item, or of each of its zones, and one for an item without statistics.
func (s *server) writeCSV(ctx context.Context, w http.ResponseWriter, job store.Job, state string) error {
	table, rows := ask.NewTable(ask.KindNamed(job.Kind), ask.ForSpreadsheets), csv.NewWriter(w)
	if err := s.Store.EachOptions(ctx, job.ID, table.Widen); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+job.ID+`.csv"`)
	if err := rows.WriteAll([][]string{table.Header()}); err != nil {
		return err
	}
	return s.eachItem(ctx, job, state, func(stored store.Item) error {
		item := ask.Item{Index: stored.Index, Image: stored.Image, Name: stored.Name, State: stored.State}
		if stored.Error != nil {
			item.Error = &fault.Error{Code: stored.Error.Code, Detail: problemOf(stored.Error).Detail}
		}
		if stored.Result != nil {
			if err := json.Unmarshal(stored.Result, &item.Result); err != nil {
				return err
			}
		}
		return rows.WriteAll(table.Rows(item))
	})
}

// eachItem visits the items in a state, or all for "". It reads by pages, so that a slow client holds no database connection.
func (s *server) eachItem(ctx context.Context, job store.Job, state string, visit func(store.Item) error) error {
	for cursor := "0"; cursor != ""; {
		items, next, err := s.Store.ItemPage(ctx, job.ID, "", cursor, itemPage)
		if cursor = next; err != nil {
			return err
		}
		for _, item := range items {
			if state != "" && item.State != state {
				continue
			}
			if err := visit(item); err != nil {
				return err
			}
		}
	}
	return nil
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
			return replyTo(w)(result, pixels)
		})
	}
	var result report.Result
	if err := json.Unmarshal(item.Result, &result); err != nil {
		return err
	}
	output := s.Store.OpenOutput(r.Context(), item)
	defer output.Release()
	w.Header().Set("Content-Length", strconv.FormatInt(item.OutputBytes, 10))
	return replyTo(w)(&result, func(w io.Writer) error {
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
