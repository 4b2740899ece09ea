//go:build !amd64 || purego

package block

func (*quadRow) vectorCode(_, _ []int32) []field { panic("block: no assembly in this build") }

func (*bitStream) vectorPutFields(bitWriter, []field) bitWriter {
	panic("block: no assembly in this build")
}
