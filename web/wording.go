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
}

var captions = map[string]caption{
	"all_touched": {"Pixels of a zone", map[string]string{"true": "all that it touches"}},
	"backend":     {"Run on", map[string]string{"auto": "either", "cpu": "CPU", "gpu": "GPU"}},
	"bins":        {label: "Histogram bins"},
	"categorical": {"Histogram of", map[string]string{"true": "each value"}},
	"color":       {label: "Colour"},
	"compress":    {label: "Compression"},
	"ddof":        {label: "Delta degrees of freedom"},
	"dtype":       {label: "Bare samples"},
	"expression":  {label: "Band maths"},
	"level":       {label: "Pyramid level"},
	"mask":        {label: "Keep pixels where"},
	"method":      {label: "Percentile method"},
	"nodata":      {label: "No-data value"},
	"partial":     {"Cut-short files", map[string]string{"true": "take what they hold"}},
	"profile":     {label: "House profile"},
	"range":       {label: "Histogram range"},
	"rescale":     {"Units", map[string]string{"true": "the file’s own", "false": "as stored"}},
	"valid":       {label: "Valid range"},
	"zones_crs":   {label: "Coordinates of zones"},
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
