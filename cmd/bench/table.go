package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"text/tabwriter"
	"time"

	"github.com/klauspost/cpuid/v2"
)

// engineRow sets a cold time on the GPU beside the peers'. A time of zero was not measured.
type engineRow struct {
	name                  string
	ours, nvidia, cpuPeer time.Duration
	target                float64 // a multiple of nvJPEG2000's speed
}

// printHost names the CPU, which the CPU peers and our parsing both depend on. A virtual machine often hides its name.
func printHost(out io.Writer) {
	cpu := cpuid.CPU
	_, _ = fmt.Fprintf(out, "CPU: %s (family %d, model %d), %d threads\n",
		cmp.Or(cpu.BrandName, runtime.GOARCH), cpu.Family, cpu.Model, runtime.GOMAXPROCS(0))
	if !hasNVIDIA() {
		_, _ = fmt.Fprintln(out, "nvJPEG2000 is left out: scripts/bench builds its timer where there are nvcc and an NVIDIA GPU")
	}
}

func printEngineTable(out io.Writer, rows []engineRow) error {
	if len(rows) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "\nThe engine, cold\tms\tnvJPEG2000\ttimes\ttarget\tCPU peer\ttimes") // Flush reports errors.
	for _, r := range rows {
		target := "-"
		if r.nvidia > 0 {
			target = fmt.Sprintf("%g, %s", r.target, verdict(r.speedOver(r.nvidia) >= r.target))
		}
		_, _ = fmt.Fprintf(table, "%s\t%.1f\t%s\t%s\t%s\n", r.name, milliseconds(r.ours), r.cells(r.nvidia), target, r.cells(r.cpuPeer))
	}
	return table.Flush()
}

func (r engineRow) speedOver(peer time.Duration) float64 { return peer.Seconds() / r.ours.Seconds() }

// cells gives a peer's time, and our speed as a multiple of its own.
func (r engineRow) cells(peer time.Duration) string {
	if peer == 0 {
		return "-\t-"
	}
	return fmt.Sprintf("%.1f\t%.2f", milliseconds(peer), r.speedOver(peer))
}
