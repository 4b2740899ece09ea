package cli

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/subband-dev/subband/internal/ask"
)

// tablePrinter aligns some of the CSV's columns for people. It streams, so a later batch may widen a column.
type tablePrinter struct {
	out    io.Writer
	rows   *ask.Table
	shown  []int // indexes into a row
	widths []int
	text   []bool // by shown column: it holds more than numbers, and so is aligned left
	headed bool
}

// newTablePrinter shows the name, and the columns that begin with any of the prefixes.
func newTablePrinter(w io.Writer, rows *ask.Table, prefixes []string) *tablePrinter {
	p := &tablePrinter{out: w, rows: rows}
	for i, column := range rows.Header() {
		if column == "name" || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(column, prefix) }) {
			p.shown = append(p.shown, i)
		}
	}
	p.widths, p.text = make([]int, len(p.shown)), make([]bool, len(p.shown))
	return p
}

// tableRow is a row's cells, or a failed input's name and then why it failed.
type tableRow struct {
	cells   []string
	failure string
}

func (p *tablePrinter) print(lines []line) error {
	var rows []tableRow
	for _, l := range lines {
		if l.Error != nil {
			rows = append(rows, tableRow{[]string{forTerminals(l.Name)}, string(l.Error.Code) + ": " + forTerminals(l.Error.Detail)})
			continue
		}
		for cells := range p.rows.Rows(l.Item) {
			rows = append(rows, tableRow{cells: p.pick(cells)})
		}
	}
	for _, row := range rows {
		for i, cell := range row.cells {
			_, err := strconv.ParseFloat(cell, 64)
			p.text[i] = p.text[i] || cell != "" && err != nil
		}
	}
	if !p.headed {
		rows, p.headed = slices.Insert(rows, 0, tableRow{cells: p.pick(p.rows.Header())}), true
	}
	for _, row := range rows {
		for i, cell := range row.cells {
			p.widths[i] = max(p.widths[i], uniseg.StringWidth(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		text.WriteString(p.align(row))
	}
	_, err := io.WriteString(p.out, text.String())
	return err
}

func (p *tablePrinter) pick(cells []string) []string {
	picked := make([]string, len(p.shown))
	for i, column := range p.shown {
		picked[i] = cells[column]
	}
	return picked
}

func (p *tablePrinter) align(row tableRow) string {
	var text strings.Builder
	for i, cell := range row.cells {
		if padding := strings.Repeat(" ", p.widths[i]-uniseg.StringWidth(cell)); p.text[i] {
			text.WriteString(cell + padding + "  ")
		} else {
			text.WriteString(padding + cell + "  ")
		}
	}
	return strings.TrimRight(text.String()+row.failure, " ") + "\n"
}

func (p *tablePrinter) end() error { return p.print(nil) }
