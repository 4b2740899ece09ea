package web

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
)

// waysOut words the remedies that are not a limit's setting.
var waysOut = map[fault.Remedy]string{
	"":                "",
	fault.SendBinary:  "",
	fault.SendArchive: "; unpack it, or upload it by itself",
	fault.SendToken:   ": sign in again",
	fault.StoreImage:  ": it may have been deleted, so look for it under Images, or upload the file again",
	fault.ListJobs:    ": it may have been deleted or have expired, so look for it under Jobs",
	fault.FollowNext:  ": start again from its first page",
	fault.ImportRoot:  "; upload the file itself",
}

// Advise joins the cause of an error to a way out that a page offers.
func Advise(cause string, remedy fault.Remedy) string {
	wayOut, ok := waysOut[remedy]
	if !ok {
		wayOut = " (whoever runs the server can change its setting " + string(remedy) + ")"
	}
	return withLabels(cause) + wayOut
}

// A caption is what pages call an option, and those of its values that do not speak for themselves.
type caption struct {
	label  string
	values map[string]string
	hint   string // in place of a meaning that tells of the API's bodies
}

var captions = map[string]caption{
	"all_touched": {label: "Pixels of a zone", values: map[string]string{"true": "all that it touches"}},
	"backend":     {label: "Run on", values: map[string]string{"auto": "either", "cpu": "CPU", "gpu": "GPU"}},
	"bands":       {hint: "Counted from 1, or a product’s by name, such as `B04,B08`. The default is all."},
	"bins":        {label: "Histogram bins", hint: "Gives a histogram with this many equal bins."},
	"categorical": {label: "Histogram of", values: map[string]string{"true": "each value"}, hint: "A count for each value that occurs, in the CSV."},
	"color":       {label: "Colour"},
	"compress":    {label: "Compression"},
	"ddof":        {label: "Delta degrees of freedom"},
	"dtype":       {label: "Bare samples"},
	"expression":  {label: "Band maths"},
	"grid":        {hint: "The width and height of cells, in full-resolution pixels. Each gets a row in the CSV."},
	"level":       {label: "Pyramid level"},
	"mask":        {label: "Keep pixels where"},
	"method":      {label: "Percentile method"},
	"nodata":      {label: "No-data value", hint: "A stored value to leave out, in place of the file’s own. `none` counts every pixel."},
	"pad":         {label: "Region past the border", values: map[string]string{"true": "keeps its size"}},
	"partial":     {label: "Cut-short files", values: map[string]string{"true": "take what they hold"}, hint: "Each such file gets a warning."},
	"percentiles": {hint: "Exact ones, from 0 to 100, between commas."},
	"profile":     {label: "House profile", hint: "The coding parameters that each file must have, as JSON."},
	"range":       {label: "Histogram range"},
	"rescale": {label: "Units", values: map[string]string{"true": "the file’s own", "false": "as stored"},
		hint: "Such as Hounsfield units. By default only series and products are in their own."},
	"valid":     {label: "Valid range"},
	"zones":     {hint: "A GeoJSON file. Each of its polygons and points gets a row in the CSV."},
	"zones_crs": {label: "Coordinates of zones"},
}

func optionLabel(name string) string { return cmp.Or(captions[name].label, capital(name)) }

func valueLabel(name, value string) string { return cmp.Or(captions[name].values[value], value) }

// optionInMessage finds name=value, which is how messages from below write an option. It matches quoted text too, which is the user's.
var optionInMessage = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b([a-z_]+)=([\w.+-]*\w(?:,[\w.+-]*\w)*)`)

// withLabels writes a message's options as the fields of a form.
func withLabels(message string) string {
	return optionInMessage.ReplaceAllStringFunc(message, func(match string) string {
		name, value, _ := strings.Cut(match, "=")
		if _, isField := fieldNamed(name); !isField {
			return match
		}
		return "“" + optionLabel(name) + ": " + valueLabel(name, value) + "”"
	})
}
