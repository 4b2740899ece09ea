package execute

import (
	"fmt"
	"strings"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/shaders"
)

const (
	warp        = 32
	widestBlock = 1024 // T.800 A.6.1
)

// The statuses of a block between two kernels. The host takes any of them as a device's failure.
const (
	quadsDecoded  = 16
	refined       = 17
	passesDecoded = 32 // plus the number of classic passes
)

// params is a dispatch's block of parameters.
type params struct {
	First, Count       uint32 // its tasks
	TasksEach          uint32 // for a workgroup of the classic kernel
	FirstPass, EndPass uint32
	Two                uint32 // a constant that the compiler cannot know
}

// task is a block, or a workgroup of a later stage.
type task struct {
	Descriptor, Arena, Result uint32 // word addresses
	Index                     uint32 // among the workgroups that share the descriptor
}

// stage is a kernel, and how many tasks each of its workgroups takes.
type stage struct {
	spec      *device.Spec
	tasksEach int
	resumable bool // runs a range of passes
}

// stages lists the kernels that a chunk of each kind goes through.
var stages = sync.OnceValue(func() [][]stage {
	const (
		reversible, irreversible = "rct wavelet wavelet53 ", "ict wavelet wavelet97 "
		moments, planes          = "fused wide moments fused_moments", "fused destination fused_planes"
		grey, colour             = "const COLOUR = false;", "const COLOUR = true;"
	)
	one := func(name, switches, files string) []stage {
		return []stage{{spec: spec(name, switches, files), tasksEach: 1}}
	}
	vlc := stage{spec: spec("ht_vlc", "", "ht_streams ht_vlc"), tasksEach: pack.Lanes}
	magSgn := func(name string, refines bool, widest int) stage {
		switches := fmt.Sprintf("const REFINES = %t; const EXPONENT_WORDS = %du;", refines, widest/2+2)
		return stage{spec: spec(name, switches, "ht_streams dequantize ht_magsgn"), tasksEach: 1}
	}
	refining := []stage{
		vlc, {spec: spec("ht_refine", "", "ht_streams patch ht_refine"), tasksEach: pack.Lanes}, magSgn("ht_magsgn_refined", true, widestBlock),
	}
	return [][]stage{
		pack.Cleanup:     {vlc, magSgn("ht_magsgn", false, pack.NarrowWidth)},
		pack.WideCleanup: {vlc, magSgn("ht_magsgn_wide", false, widestBlock)},
		pack.SigProp:     refining,
		pack.MagRef:      refining,
		pack.Classic: append(
			[]stage{{spec: spec("classic", classicConstants(), "mq classic_scratch classic_walk classic_turn classic"), tasksEach: warp, resumable: true}},
			one("classic_store", classicConstants(), "dequantize classic_scratch classic_store")...),
		pack.Level53:             one("level53", "", reversible+"strip_store level"),
		pack.Level97:             one("level97", "", irreversible+"strip_store level"),
		pack.Fused53:             one("fused53", grey, reversible+moments),
		pack.Fused97:             one("fused97", grey, irreversible+moments),
		pack.FusedColour53:       one("fused53_rct", colour, reversible+moments),
		pack.FusedColour97:       one("fused97_ict", colour, irreversible+moments),
		pack.FusedPlanes53:       one("planes53", grey, reversible+planes),
		pack.FusedPlanes97:       one("planes97", grey, irreversible+planes),
		pack.FusedColourPlanes53: one("planes53_rct", colour, reversible+planes),
		pack.FusedColourPlanes97: one("planes97_ict", colour, irreversible+planes),
		pack.Samples53:           one("samples53", "", "rct samples"),
		pack.Samples97:           one("samples97", "", "ict samples"),
		pack.Reduce:              one("reduce", "", "output wide moments reduce"),
		pack.Pixels:              one("pixels", "", "output pixels"),
		pack.Planes:              one("planes", "", "output destination planes"),
	}
})

// Specs lists every fixed kernel, some more than once, and scans of every shape.
func Specs() []*device.Spec {
	var specs []*device.Spec
	for _, list := range stages() {
		for _, s := range list {
			specs = append(specs, s.spec)
		}
	}
	return append(specs, scanSpecs()...)
}

func spec(name, switches, files string) *device.Spec {
	var text strings.Builder
	fmt.Fprintln(&text, declarations(), switches)
	for file := range strings.FieldsSeq("common " + files) {
		source, err := shaders.Files.ReadFile(file + ".wgsl")
		if err != nil {
			panic(err) // the files are embedded
		}
		text.Write(source)
	}
	return &device.Spec{Name: name, WGSL: text.String(), Entry: "main", Bindings: []device.Access{
		device.Parameters, device.ReadOnly, device.ReadOnly, device.ReadOnly, device.ReadWrite, device.ReadWrite,
	}}
}

var declarations = sync.OnceValue(func() string {
	return pack.Declarations() + pack.Struct[params]() + pack.Struct[task]() + pack.Constants(map[string]uint32{
		"WARP": warp, "DISPATCH_ROW": device.DispatchRow, "YCC_SHIFT": plan.YCCShift,
		"LOOKUP_VLC": lookupVLC, "LOOKUP_NEIGHBOURHOODS": lookupNeighbourhoods, "LOOKUP_MQ": lookupMQ, "LOOKUP_OUTCOMES": lookupOutcomes,

		"NEVER_RAN": uint32(block.NeverRan), "OK": uint32(block.OK), "INTERRUPTED": uint32(block.Interrupted),
		"BAD_SUFFIX_LENGTH": uint32(block.BadSuffixLength), "BAD_EXPONENT": uint32(block.BadExponent),
		"SAMPLE_OUTSIDE": uint32(block.SampleOutside), "BAD_SEGMENTATION_SYMBOL": uint32(block.BadSegmentationSymbol),
		"QUADS_DECODED": quadsDecoded, "REFINED": refined, "PASSES_DECODED": passesDecoded,

		"BYPASS": uint32(block.Bypass), "RESET": uint32(block.Reset), "TERMINATE_ALL": uint32(block.TerminateAll),
		"CAUSAL": uint32(block.Causal), "SEGMENTATION_SYMBOLS": uint32(block.SegmentationSymbols),
	})
})
