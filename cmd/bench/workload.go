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
	peer     string // on the CPU
	lossless bool
	target   float64 // for the GPU when cold, as a multiple of nvJPEG2000's speed
}

var workloads = []workload{
	{"classic-frames", "openjpeg", false, 2.5},
	{"classic-scene", "openjpeg", true, 7},
	{"classic-slices", "openjpeg", true, 12},
	{"classic-tiles", "openjpeg", false, 14},
	{"ht-lossy", "openjph", false, 2.2},
	{"ht-frames", "openjph", true, 4.3},
	{"ht-tiles", "openjph", true, 9},
}

// The target for the first file of classic-slices alone.
const loneTarget = 1.2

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

// checkSum accepts the CPU peer's sum exactly when lossless, and within 0.05 a sample otherwise.
func (w workload) checkSum(sum, peerSum, samples int64) error {
	return w.checkSumOf(w.peer, sum, peerSum, samples)
}

func (w workload) checkSumOf(peer string, sum, peerSum, samples int64) error {
	allowed := samples / 20
	if w.lossless {
		allowed = 0
	}
	if max(sum-peerSum, peerSum-sum) > allowed {
		return fmt.Errorf("the samples sum to %d, and %s's to %d", sum, peer, peerSum)
	}
	return nil
}
