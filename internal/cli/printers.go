package cli

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"

	"github.com/subband-dev/subband/internal/ask"
)

// line is an input's share of the output.
type line struct {
	ask.Item     // for rows
	entry    any // for JSON
}

// A printer writes lines in one format, without holding any back.
type printer interface {
	print([]line) error
	end() error
}

type csvPrinter struct {
	out    *csv.Writer
	rows   *ask.Table
	headed bool
}

func (p *csvPrinter) print(lines []line) error {
	var rows [][]string
	if !p.headed {
		rows, p.headed = append(rows, p.rows.Header()), true
	}
	for _, l := range lines {
		rows = append(rows, p.rows.Rows(l.Item)...)
	}
	return p.out.WriteAll(rows)
}

func (p *csvPrinter) end() error { return p.print(nil) }

// jsonPrinter writes an entry a line: by themselves, or with a list's name as that member of one object.
type jsonPrinter struct {
	out     io.Writer
	list    string
	started bool
}

func (p *jsonPrinter) print(lines []line) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // A mask such as b1>0 stays readable.
	for _, l := range lines {
		if p.list != "" && p.started {
			text.WriteByte(',')
		} else if p.list != "" {
			fmt.Fprintf(&text, "{%q: [\n ", p.list)
		}
		p.started = true
		if err := encoder.Encode(l.entry); err != nil {
			return err
		}
	}
	_, err := text.WriteTo(p.out)
	return err
}

func (p *jsonPrinter) end() (err error) {
	if p.list != "" && p.started {
		_, err = io.WriteString(p.out, "]}\n")
	} else if p.list != "" {
		_, err = fmt.Fprintf(p.out, "{%q: []}\n", p.list)
	}
	return err
}
