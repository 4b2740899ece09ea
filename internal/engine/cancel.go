package engine

import (
	"context"
	"errors"

	"github.com/subband-dev/subband/internal/engine/backend"
)

// despiteOthers gives a backend its tasks or scans, and once more those that failed by another request's cancellation.
// Requests for one image share its prepared executions, and a read from a server ends with the request that began it.
func despiteOthers[T any](ctx context.Context, run func(context.Context, []T) []backend.Result, list []T) []backend.Result {
	results := run(ctx, list)
	for i := range results {
		if errors.Is(results[i].Err, context.Canceled) && ctx.Err() == nil {
			results[i] = run(ctx, list[i:i+1])[0]
		}
	}
	return results
}
