//go:build !amd64 || purego

package block

const hasVectors = false

func vectorLaterRows([]htDecoder) bool { return false }

func (*htDecoder) vectorMagSgn(*Coding, scaling, grid) bool { return false }

func vectorDequantize(*Coding, scaling, grid, grid) bool { return false }

func (*classicDecoder) vectorPass(int) { panic("block: no assembly in this build") }

func (*bitStream) vectorForward([]byte) (bitWriter, int) { panic("block: no assembly in this build") }

func (*bitStream) vectorBackward(bitWriter, byte, []byte) (bitWriter, int) {
	panic("block: no assembly in this build")
}
