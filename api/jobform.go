package api

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
	"github.com/subband-dev/subband/web"
)

// A jobForm is the dashboard's. It is rewritten as the body of POST /v1/jobs, and then takes that one's path.
type jobForm struct {
	*server
	fields       url.Values
	zones, picks *blob.Staged

	kind           *ask.Kind
	earlier        store.JobDetail // the job that is run again, if any
	earlierOptions object
}

func (s *server) postJobForm(w http.ResponseWriter, r *http.Request, _ options.Set) (err error) {
	f := &jobForm{server: s, fields: url.Values{}}
	defer f.discard()
	if err := f.receive(r); err != nil {
		return err
	}
	if f.kind = ask.KindNamed(f.fields.Get("kind")); f.kind == nil {
		return invalid("choose a kind of job")
	}
	if id := f.fields.Get("job"); id != "" {
		if f.earlier, err = s.Store.JobDetail(r.Context(), id); err != nil {
			return err
		}
		f.earlierOptions = f.earlier.Asked.Members(ask.KindNamed(f.earlier.Kind).Scope)
	}
	digest := sha256.New()
	body, err := s.Store.Blobs().StageScratch(func(w io.Writer) error { return f.write(r.Context(), io.MultiWriter(w, digest)) })
	if err != nil {
		return err
	}
	defer body.Discard()
	// A form that is sent twice starts one job. Sent again with a change, it starts another.
	return s.startJob(w, r, body, fmt.Sprintf("form %s %x", f.fields.Get("key"), digest.Sum(nil)))
}

func (f *jobForm) discard() {
	for _, staged := range []*blob.Staged{f.zones, f.picks} {
		if staged != nil {
			staged.Discard()
		}
	}
}

func (f *jobForm) receive(r *http.Request) error {
	parts, err := r.MultipartReader()
	if err != nil {
		return invalid("this route takes the dashboard's form: programs start jobs with POST /v1/jobs")
	}
	for room := requestBytes / 2; ; {
		part, err := parts.NextPart()
		if err == io.EOF { // A form that breaks off gives a wrapped io.EOF.
			return nil
		} else if err != nil {
			return bodyFault(err, f.uploadTooLarge)
		}
		if err := f.receivePart(part, &room); err != nil {
			return err
		}
	}
}

// receivePart takes a field's size from the room that all share.
func (f *jobForm) receivePart(part *multipart.Part, room *int) (err error) {
	content := clientReader{part, f.uploadTooLarge}
	switch name := part.FormName(); {
	case name == "picks" && f.picks == nil:
		f.picks, err = f.stageList(content)
	case name == "zones" && f.zones == nil && part.FileName() != "":
		err = receiver{server: f.server, scope: options.Stats, takeZones: func(text *blob.Staged) error { f.zones = text; return nil }}.receiveZones(content)
	default:
		var text []byte
		text, err = io.ReadAll(io.LimitReader(content, int64(*room)))
		if *room -= len(name) + len(text) + 1; *room < 0 {
			return fault.New(fault.TooLarge, "the form's fields hold more than %d bytes: shorten them", requestBytes/2)
		}
		f.fields.Set(name, strings.TrimSpace(string(text)))
	}
	return err
}

func (f *jobForm) write(ctx context.Context, to io.Writer) error {
	w := bufio.NewWriter(to) // It keeps a write's error for Flush.
	_, _ = fmt.Fprintf(w, `{"kind":%q,"options":`, f.kind.Name)
	if err := f.writeOptions(ctx, w); err != nil {
		return err
	}
	_, _ = w.WriteString(`,"inputs":[`)
	if err := f.writeInputs(ctx, w); err != nil {
		return err
	}
	_, _ = w.WriteString("]}")
	return w.Flush()
}

// writeOptions checks them too, so that a mistake is told before a large selection is read.
func (f *jobForm) writeOptions(ctx context.Context, w io.Writer) (err error) {
	var o options.Set
	for _, option := range options.Table {
		if text := f.fields.Get(option.Name); text != "" && option.Scope&f.kind.Scope != 0 {
			if err := o.Apply(option.Name, text, f.kind.Scope); err != nil {
				return err
			}
		}
	}
	release, err := f.takeZones(ctx, &o)
	if err != nil {
		return err
	}
	defer release()
	if err := o.CheckForAnyFile(); err != nil {
		return err
	}
	members := o.Members(f.kind.Scope)
	if o.Zones != nil {
		members["zones"] = o.Zones.Bytes()
	}
	return writeMembers(w, members)
}

// takeZones gives o those of the form's file, or else of the earlier job if they are to be kept.
func (f *jobForm) takeZones(ctx context.Context, o *options.Set) (release func(), err error) {
	switch {
	case f.kind.Scope&options.Stats == 0:
		return func() {}, nil
	case f.zones != nil || f.fields.Get("keep_zones") == "" || f.earlier.ZonesBytes == 0:
		return f.applyZones(ctx, f.zones, o)
	}
	if release, err = memory.ClaimZones(ctx, f.Memory.Zones, f.earlier.ZonesBytes); err != nil {
		return nil, err
	}
	if o.Zones, err = f.Store.Zones(ctx, f.earlier.ID); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func writeMembers(w io.Writer, members object) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // Escapes would lengthen zones that are within their limit.
	return encoder.Encode(members)
}

// selection takes memory until release: for the picks, or for the zones of an earlier job's largest input.
func (f *jobForm) selection(ctx context.Context) (selection store.Selection, release func(), err error) {
	selection = store.Selection{Job: f.earlier.ID, Members: f.fields.Get("members") != "" || !takesStacks(f.kind.Scope)}
	if f.fields.Has("q") {
		selection.Search = new(web.SearchOf(f.fields))
	}
	switch {
	case f.earlier.ID != "":
		var largest int64
		if largest, err = f.Store.LargestOptions(ctx, f.earlier.ID); err == nil {
			release, err = memory.ClaimZones(ctx, f.Memory.Zones, largest)
		}
	case f.picks == nil:
		release = func() {}
	default:
		release, err = f.readList(ctx, f.picks, &selection.Picks)
	}
	return selection, release, err
}

var errNothingChosen = invalid("there is no file to run the job on: upload some, or choose them under Images")

func (f *jobForm) writeInputs(ctx context.Context, w *bufio.Writer) error {
	selection, release, err := f.selection(ctx)
	if err != nil {
		return err
	}
	defer release()
	count := 0
	err = f.Store.EachSelected(ctx, selection, func(file store.Selected) error {
		if count++; count > f.MaxItems {
			return fault.OverLimit("max-items", "a job takes at most %d files: choose fewer", f.MaxItems)
		} else if count > 1 {
			_ = w.WriteByte(',')
		}
		if file.Overlaps && f.kind.Pools {
			return invalid("%s shares some of its files with another series or product, so they would count twice: "+
				"choose only one of the two, or upload the files of both together", options.Quote(file.Name))
		}
		input, err := f.input(file)
		if err != nil {
			return err
		}
		return writeMembers(w, input)
	})
	if err == nil && count == 0 {
		return errNothingChosen
	}
	return err
}

// input keeps whatever an earlier job's item had of its own, as far as this kind of job takes it.
func (f *jobForm) input(file store.Selected) (object, error) {
	input := object{}
	o := file.Options
	if o != nil {
		input = o.Overrides(f.earlierOptions, ask.KindNamed(f.earlier.Kind).Scope)
		maps.DeleteFunc(input, func(name string, _ json.RawMessage) bool {
			return !slices.ContainsFunc(options.Table, func(o options.Option) bool { return o.Name == name && o.Scope&f.kind.Scope != 0 })
		})
		switch {
		case f.kind.Scope&options.Stats == 0:
		case o.Zones != nil:
			input["zones"] = o.Zones.Bytes()
		case f.earlier.Options.JobZones && !o.JobZones:
			input["zones"] = json.RawMessage("null")
		}
	}
	input["name"], _ = json.Marshal(file.Name) // Strings always marshal.
	switch {
	case o == nil || o.Images == nil:
		input["image"], _ = json.Marshal(file.Image)
	case !takesStacks(f.kind.Scope):
		return nil, invalid("the job's items each combine several images, which only statistics and decoding do: choose one of those kinds")
	default:
		input["images"] = o.SpellImages()
	}
	return input, nil
}
