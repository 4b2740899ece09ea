package main

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/storage/source"
)

type workload struct {
	name     string
	peer     string
	lossless bool
	targets  targets
}

// targets are multiples of the peer's speed. 0 is none.
type targets struct{ cold, warm, cpu float64 }

var workloads = []workload{
	{"ht-tiles", "openjph", true, targets{10, 25, 1}},
	{"ht-frames", "openjph", true, targets{10, 25, 1}},
	{"ht-lossy", "openjph", false, targets{10, 25, 1}},
	{"classic-tiles", "openjpeg", false, targets{12, 0, 1.2}},
	{"classic-scene", "openjpeg", true, targets{30, 0, 1.2}},
}

// fileSet is a workload's codestreams in memory, with their ids known.
type fileSet struct {
	workload
	paths  []string
	inputs []engine.Input
}

func load(folder string, w workload) (*fileSet, error) {
	paths, err := filepath.Glob(filepath.Join(folder, w.name, "*.j2c"))
	if err != nil || len(paths) == 0 {
		return nil, fmt.Errorf("no .j2c files in %s; -generate writes them", filepath.Join(folder, w.name))
	}
	set := &fileSet{workload: w, paths: paths}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		id := sha256.Sum256(data)
		set.inputs = append(set.inputs, engine.Input{ID: hex.EncodeToString(id[:]), Source: source.FromBytes(data)})
	}
	return set, nil
}

// checkSum accepts the peer's sum exactly when lossless, and within 0.05 a sample otherwise.
func (w workload) checkSum(sum, peerSum, samples int64) error {
	allowed := samples / 20
	if w.lossless {
		allowed = 0
	}
	if max(sum-peerSum, peerSum-sum) > allowed {
		return fmt.Errorf("the samples sum to %d, and %s's to %d", sum, w.peer, peerSum)
	}
	return nil
}
