package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/subband-dev/subband/internal/query/options"
)

// optionFlags gives a command a flag for each option of a scope, from the table that the API uses.
type optionFlags struct {
	scope options.Scope
	flags []*optionFlag
}

// optionFlag is a pflag.Value that keeps what was typed, since options are checked together.
type optionFlag struct {
	options.Option
	values []string
}

func (f *optionFlag) String() string { return "" }

func (f *optionFlag) Set(text string) error {
	f.values = append(f.values, text)
	return nil
}

// Type is the placeholder that help shows for the value.
func (f *optionFlag) Type() string {
	switch {
	case f.Option.Type == "boolean":
		return "bool"
	case isJSON(f.Example):
		return "FILE"
	case f.Choices != nil:
		return strings.Join(f.Choices, "|")
	}
	return f.Example
}

func addOptionFlags(cmd *cobra.Command, scope options.Scope) *optionFlags {
	o := &optionFlags{scope: scope | options.Upload}
	for _, option := range options.Table {
		if option.Scope&o.scope == 0 {
			continue
		}
		value := &optionFlag{Option: option}
		o.flags = append(o.flags, value)
		added := cmd.Flags().VarPF(value, option.Name, "", withFlags(strings.ReplaceAll(option.Meaning, "`", "")))
		switch option.Type {
		case "boolean":
			added.NoOptDefVal = "true"
		case "":
			added.Usage += " Give a JSON file, or the JSON itself."
		default:
			complete(cmd, option.Name, option.Choices)
		}
	}
	// Habit writes --zones-crs for --zones_crs.
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if option := strings.ReplaceAll(name, "-", "_"); slices.ContainsFunc(o.flags, func(f *optionFlag) bool { return f.Name == option }) {
			return pflag.NormalizedName(option)
		}
		return pflag.NormalizedName(name)
	})
	return o
}

// complete has a shell offer a flag's choices, and no files.
func complete(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// parse reads and checks the flags that were given.
func (o *optionFlags) parse() (set options.Set, err error) {
	for _, f := range o.flags {
		if f.values == nil {
			continue
		}
		text, err := f.text()
		if err != nil {
			return set, err
		}
		if err := set.Apply(f.Name, text, o.scope); err != nil {
			return set, fmt.Errorf("--%w", err) // The message starts with the option's name.
		}
	}
	return set, set.CheckForAnyFile()
}

// text spells the flag's value as a query would.
func (f *optionFlag) text() (string, error) {
	switch first := f.values[0]; {
	case f.Option.Type == "array" && !strings.Contains(strings.Join(f.values, ""), ","):
		return strings.Join(f.values, ","), nil
	case f.Name == "expression":
		return strings.Join(f.values, ";"), nil
	case len(slices.Compact(f.values)) > 1:
		return "", fmt.Errorf("--%s is given more than once: give it once, and a list with commas", f.Name)
	case isJSON(f.Example) && !isJSON(first):
		return f.read(first)
	default:
		return first, nil
	}
}

func isJSON(text string) bool { return strings.IndexAny(strings.TrimSpace(text), "{[") == 0 }

func (f *optionFlag) read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("--%s must be a JSON file, or the JSON itself: %w", f.Name, err)
	}
	defer func() { _ = file.Close() }()
	// One byte more than any option may have lets the option refuse it.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), options.LongestZones+1))
	if err != nil {
		return "", fmt.Errorf("reading --%s: %w", f.Name, err)
	}
	return string(text), nil
}
