package store

import "github.com/jackc/pgx/v5"

// PageBytes of rows end a page early: a row can take megabytes.
const PageBytes = 4 << 20

// collectPage reads the rows of a query that asked for one more than limit. The cursor is that of the page's last row.
func collectPage[T any](rows pgx.Rows, limit int, cursorOf func(T) string, scan pgx.RowToFunc[T]) (page []T, next string, err error) {
	defer rows.Close()
	for bytes := 0; rows.Next(); {
		if len(page) == limit || bytes >= PageBytes {
			return page, cursorOf(page[len(page)-1]), nil
		}
		for _, value := range rows.RawValues() {
			bytes += len(value)
		}
		row, err := scan(rows)
		if err != nil {
			return nil, "", err
		}
		page = append(page, row)
	}
	return page, "", rows.Err()
}
