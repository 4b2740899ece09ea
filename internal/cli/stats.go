package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
)

func newStats(env environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stats INPUT...",
		Short: "Give the statistics of each band",
		Long:  "Stats gives each band's count, sum, mean, extremes and variance, and on request its percentiles and histogram.",
		Example: `  subband stats scan.jph
  subband stats scenes/ --nodata 0 --percentiles 2,50,98 --format csv
  subband stats ct.zip --rescale --pooled
  subband stats field.jp2 --expression '(b4-b3)/(b4+b3)' --zones fields.geojson
  subband stats S2A_MSIL2A.SAFE --expression '(B08-B04)/(B08+B04)' --mask 'SCL in (4,5)'`,
	}
	pooled := cmd.Flags().Bool("pooled", false, "Give one result, for the pixels of all inputs together.")
	c := newListCommand(env, ask.Stats, cmd,
		"zone", "properties.", "band", "count", "mean", "min", "max", "std", "percentile_", "histogram", "backend", "warnings")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *pooled {
			return c.run(cmd.Context(), args, c.pool)
		}
		return c.run(cmd.Context(), args, c.list)
	}
	return cmd
}

// pooledResult has the members of a job's pooled result, and the backends that made it.
type pooledResult struct {
	Bands    []analysis.Band `json:"bands"`
	Warnings []fault.Warning `json:"warnings"`
	Items    int             `json:"items"`
	LeftOut  int             `json:"left_out"`
	Complete bool            `json:"complete"`
	Backends []string        `json:"backends"`
}

// pool prints the statistics of all good inputs as one population.
func (c *listCommand) pool(ctx context.Context, s *session) error {
	var pool analysis.Pool
	var backends []string // by item; "" for one that failed
	result := pooledResult{Complete: true, Backends: []string{}}
	err := s.each(ctx, ask.Stats, func(*item) {}, func(items []*item) error {
		for _, it := range items {
			if failure := s.conclude(it).Error; failure != nil {
				s.tell(it.name, failure.Detail)
				backends, result.LeftOut = append(backends, ""), result.LeftOut+1
				continue
			}
			pool.Merge(it.Pool)
			backends, result.Items = append(backends, it.Result.Backend.Kind), result.Items+1
			if !slices.Contains(result.Backends, it.Result.Backend.Kind) {
				result.Backends = append(result.Backends, it.Result.Backend.Kind)
			}
		}
		return nil
	})
	asked := &s.options.Options
	for pass := pool.NextPass(asked); pass != nil && err == nil; pass = pool.NextPass(asked) {
		var counts analysis.Counts
		counts, err = s.count(ctx, pass, backends)
		pool.Take(asked, counts)
	}
	if err != nil {
		return err
	}
	bands, warnings := pool.Bands(asked)
	result.Bands, result.Warnings = bands, append([]fault.Warning{}, warnings...)
	s.progress.clear()
	s.warn("pooled", result.Warnings)
	return c.printPooled(s, result)
}

var errLeftOut = errors.New("the input is not in the pool")

// count reads the pooled inputs again, for one pass of the search for their distribution.
func (s *session) count(ctx context.Context, pass *analysis.Pass, backends []string) (total analysis.Counts, err error) {
	again := func(it *item) {
		if it.index >= len(backends) || backends[it.index] == "" {
			it.Err = errLeftOut
			return
		}
		// Backends may round a lossy file differently, and a pass must meet the values that were pooled.
		it.Pass, it.Options.Backend = pass, backends[it.index]
	}
	err = s.each(ctx, ask.Stats, again, func(items []*item) error {
		for _, it := range items {
			if it.Err != nil && !errors.Is(it.Err, errLeftOut) {
				return fmt.Errorf("%s failed when it was read again for the pooled distribution: %w", forTerminals(it.name), it.Err)
			}
			total.Merge(it.Counts)
		}
		return nil
	})
	return total, err
}

func (c *listCommand) printPooled(s *session, result pooledResult) error {
	unzoned := s.options
	unzoned.Grid, unzoned.Zones, c.listName = nil, nil, ""
	asResult := &report.Result{Statistics: analysis.Statistics{Bands: result.Bands}, Warnings: result.Warnings,
		Backend: report.Backend{Kind: strings.Join(result.Backends, "+")}}
	return c.newPrinter(s.stdout, unzoned).print([]line{{ask.Item{Name: "pooled", State: "succeeded", Result: asResult}, result}})
}
