package web

import (
	"slices"

	"github.com/subband-dev/subband/internal/query/options"
)

// asking is the scope of the options that some kind of job takes.
const asking = options.Stats | options.Pixels | options.Validate | options.Transcode

func fieldNamed(name string) (options.Option, bool) {
	i := slices.IndexFunc(options.Table, func(o options.Option) bool { return o.Name == name && o.Scope&asking != 0 })
	if i < 0 {
		return options.Option{}, false
	}
	return options.Table[i], true
}
