package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
)

// optionInMessage finds name=value, which is how messages from below write an option.
var optionInMessage = sync.OnceValue(func() *regexp.Regexp {
	var names []string
	for _, o := range options.Table {
		names = append(names, o.Name)
	}
	return regexp.MustCompile(`(^|[ (])(` + strings.Join(names, "|") + `)=`)
})

// withFlags writes a message's options as flags.
func withFlags(message string) string { return optionInMessage().ReplaceAllString(message, "$1--$2=") }

// explain words an error for the command line.
func explain(err error) string {
	flat := fault.Flatten(err)
	switch {
	case flat.Code == "":
		return flat.Detail
	case flat.Remedy == "" || flat.Remedy == fault.SendBinary:
		return withFlags(flat.Detail)
	}
	return withFlags(flat.Detail) + " (--" + string(flat.Remedy) + " sets the limit)"
}

// explainFlag suggests the nearest flag for one that does not exist.
func explainFlag(cmd *cobra.Command, err error) error {
	help := "`" + cmd.CommandPath() + " --help` lists the flags"
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return fmt.Errorf("%w (%s)", err, help)
	}
	name := unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" { // most likely a long flag with one dash
		name, _, _ = strings.Cut(letters, "=")
	}
	for _, other := range cmd.Root().Commands() {
		if other != cmd && cmd.Flags().Lookup(name) == nil && other.Flags().Lookup(name) != nil {
			return fmt.Errorf("--%s is a flag of `%s`, and not of `%s` (%s)", name, other.CommandPath(), cmd.CommandPath(), help)
		}
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if nearest := options.Nearest(name, names); options.IsNear(name, nearest) {
		return fmt.Errorf("unknown flag %s: did you mean --%s? %s", options.Quote(name), nearest, help)
	}
	return fmt.Errorf("unknown flag %s (%s)", options.Quote(name), help)
}

// forTerminals keeps users' text from moving the cursor or breaking a line.
func forTerminals(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}
