package analysis

import "github.com/subband-dev/subband/internal/query/scan"

// MayRevisit reports whether further scans over the same pixels may follow this one of the query's:
// a distribution that one count cannot give is searched for once the moments are known.
func (q *Query) MayRevisit(first *scan.Scan) bool {
	return first.Ask == scan.AskMoments && q.options.distributes()
}
