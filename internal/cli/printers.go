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
	if !p.headed {
		p.headed = true
		if err := p.out.WriteAll([][]string{p.rows.Header()}); err != nil {
			return err
		}
	}
	for _, l := range lines {
		if err := p.rows.WriteCSV(p.out, l.Item); err != nil {
			return err
		}
	}
	return nil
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
