package cli

import (
	"context"
	"encoding/csv"
	"flag"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/query/options"
)

// The formats of stats, info and validate.
const (
	asTable  = "table"
	asJSON   = "json"
	asNDJSON = "ndjson"
	asCSV    = "csv"
)

// listCommand prints something of each input.
type listCommand struct {
	*fileCommand
	kind   *ask.Kind
	format string

	listName string                    // the member that holds the list in JSON, or "" for a single entry
	entry    func(*item, ask.Item) any // an element of that list, and a line of ndjson
	columns  []string                  // of the table for people: those of the CSV that begin with any of these
}

func newListCommand(env environment, kind *ask.Kind, cmd *cobra.Command, columns ...string) *listCommand {
	c := &listCommand{kind: kind, format: asTable, listName: "items", entry: jobItem, columns: columns}
	formats := []string{asTable, asJSON, asNDJSON, asCSV}
	format := pflag.PFlagFromGoFlag(&flag.Flag{Name: "format", Value: oneOf(&c.format, formats...), Usage: "the output's `format`: table, json, ndjson or csv"})
	cmd.Flags().AddFlag(format)
	complete(cmd, format.Name, formats)
	c.fileCommand = newFileCommand(env, kind.Scope, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args, c.list) }
	return c
}

func (c *listCommand) run(ctx context.Context, args []string, work func(context.Context, *session) error) error {
	s, err := c.start(args)
	if err != nil {
		return err
	}
	defer s.close()
	return s.finish(work(ctx, s))
}

func jobItem(_ *item, concluded ask.Item) any { return concluded }

// list prints each input's rows as its batch ends.
func (c *listCommand) list(ctx context.Context, s *session) error {
	out := c.newPrinter(s.stdout, s.options)
	hash := func(it *item) {
		if it.Err == nil && c.format != asTable { // A table has no column for the id, and so need not read all of a file.
			it.hashing.Go(func() (err error) {
				it.digest, err = it.id(ctx)
				return err
			})
		}
	}
	err := s.each(ctx, c.kind, hash, func(items []*item) error {
		lines := make([]line, len(items))
		for i, it := range items {
			lines[i].Item = s.conclude(it)
			lines[i].entry = c.entry(it, lines[i].Item)
			if failure := lines[i].Error; failure != nil && !isTerminal(s.stdout) {
				s.tell(it.name, failure.Detail)
			}
		}
		return out.print(lines)
	})
	if err != nil {
		return err
	}
	return out.end()
}

func (c *listCommand) newPrinter(w io.Writer, o options.Set) printer {
	rows := func(escape func(string) string) *ask.Table {
		table := ask.NewTable(c.kind, escape)
		table.Widen(o)
		return table
	}
	switch c.format {
	case asCSV:
		return &csvPrinter{out: csv.NewWriter(w), rows: rows(ask.ForSpreadsheets)}
	case asNDJSON:
		return &jsonPrinter{out: w}
	case asJSON:
		return &jsonPrinter{out: w, list: c.listName}
	}
	return newTablePrinter(w, rows(forTerminals), c.columns)
}
