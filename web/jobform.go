package web

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/store"
)

// asking is the scope of the options that some kind of job takes.
const asking = options.Stats | options.Pixels | options.Validate | options.Transcode

// usualOptions are always in view. The form has all the others too, folded away.
var usualOptions = []string{"format", "container", "profile", "nodata", "rescale", "percentiles", "bands", "expression", "mask", "zones"}

var kindPurposes = map[string]string{
	"stats":     "Of each file, and of all pooled",
	"decode":    "Pixels as NumPy, TIFF, PNG and more",
	"validate":  "Checks each file against the standard",
	"transcode": "JPEG 2000 to HTJ2K, without loss",
}

func fieldNamed(name string) (options.Option, bool) {
	i := slices.IndexFunc(options.Table, func(o options.Option) bool { return o.Name == name && o.Scope&asking != 0 })
	if i < 0 {
		return options.Option{}, false
	}
	return options.Table[i], true
}

// jobForm is the one form that starts jobs, whatever chose their files.
type jobForm struct {
	key     string     // tells a repeat of the form from a new job
	source  url.Values // the hidden fields that name the files, unless the page's script does
	earlier store.JobDetail
}

func newJobForm() jobForm { return jobForm{key: rand.Text()} }

func (f jobForm) kind() *ask.Kind { return cmp.Or(ask.KindNamed(f.earlier.Kind), ask.Stats) }

// A field is an option, with its value as a query spells it.
type field struct {
	options.Option
	value string
}

// fieldsOf has a field for every option, the usual ones first.
func fieldsOf(members options.Members) (fields []field) {
	for _, o := range options.Table {
		if o.Scope&asking != 0 {
			fields = append(fields, field{o, o.QueryText(members[o.Name])})
		}
	}
	rank := func(f field) uint { return uint(slices.Index(usualOptions, f.Name)) } // The others wrap round to the end.
	slices.SortStableFunc(fields, func(a, b field) int { return cmp.Compare(rank(a), rank(b)) })
	return fields
}

func (f jobForm) fields() (usual, others []field) {
	all := fieldsOf(f.earlier.Asked.Members(f.kind().Scope))
	return all[:len(usualOptions)], all[len(usualOptions):]
}

func (f field) isSet() bool { return f.value != "" }

func (f field) choices() []string {
	switch {
	case f.Name == "rescale": // Its default depends on the image.
		return []string{"true", "false"}
	case f.Type == "boolean":
		return []string{"true"}
	}
	return f.Choices
}

func (f field) hint() string { return withLabels(cmp.Or(captions[f.Name].hint, f.Meaning)) }

// kindsTaking lists, between spaces, the kinds of job that take the options of a scope.
func kindsTaking(scope options.Scope) string {
	var names []string
	for _, kind := range ask.Kinds {
		if kind.Scope&scope != 0 {
			names = append(names, kind.Name)
		}
	}
	return strings.Join(names, " ")
}

// setOptions tells, as the form would, those of some options that are given.
func setOptions(members options.Members) (list []fact) {
	for _, f := range fieldsOf(members) {
		if f.value == "null" {
			list = append(list, fact{optionLabel(f.Name), "the default"})
		} else if f.isSet() {
			list = append(list, fact{optionLabel(f.Name), valueLabel(f.Name, f.value)})
		}
	}
	return list
}

// namedFiles of a selection are shown before its job is run.
const namedFiles = 5

// A survey tells what a job is about to read.
type survey struct {
	origin, back string // where the files were chosen, in words and as a path
	total, lost  int
	first        []store.Selected
	inBrowser    bool // the gallery's selection, which only the page's script knows
}

func (s *Site) loadNewJob(r *http.Request) (shown screen, err error) {
	query, form := r.URL.Query(), newJobForm()
	var selection store.Selection
	var files survey
	switch {
	case query.Has("job"):
		if form.earlier, err = s.Store.JobDetail(r.Context(), query.Get("job")); err != nil {
			return shown, err
		}
		selection.Job, form.source = form.earlier.ID, url.Values{"job": {form.earlier.ID}}
		files = survey{origin: "Those of the earlier job", back: "/jobs/" + form.earlier.ID}
	case query.Has("image"):
		image, err := s.Store.Image(r.Context(), strings.ToLower(query.Get("image")))
		if err != nil {
			return shown, err
		}
		selection.Picks = []store.Pick{{Image: image.ID, Name: image.Name}}
		picks, _ := json.Marshal(selection.Picks) // Strings always marshal.
		form.source, files = url.Values{"picks": {string(picks)}}, survey{origin: "One image", back: "/images/" + image.ID}
	case query.Has("selected"):
		files = survey{origin: "Your selection", back: "/images", inBrowser: true}
	default:
		search := SearchOf(query)
		selection.Search, form.source = &search, searchQuery(search)
		files = survey{origin: "All that are stored", back: withQuery("/images", searchQuery(search))}
		if search.Text != "" {
			files.origin = "All that match “" + search.Text + "”"
		}
	}
	if !files.inBrowser {
		files.total, files.first, err = s.Store.Survey(r.Context(), selection, namedFiles)
		files.lost = max(form.earlier.Total-files.total, 0)
	}
	return screen{title: "New job", section: "/jobs", content: newJobPage(files, form), scripts: []string{"newjob.js"}}, err
}
