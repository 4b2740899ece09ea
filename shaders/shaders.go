// Package shaders embeds the WGSL sources, a file a stage. A kernel is a few of them joined, after the
// declarations of descriptors and constants that the gpu package generates from its Go types.
package shaders

import "embed"

// Files holds the sources, as NAME.wgsl.
//
//go:embed *.wgsl
var Files embed.FS
