package backend

import "context"

type backgroundKey struct{}

// InBackground marks work that no client is waiting for. It queues apart, so that a long job cannot starve a viewer.
func InBackground(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// IsBackground reports whether ctx comes from InBackground.
func IsBackground(ctx context.Context) bool { return ctx.Value(backgroundKey{}) != nil }
