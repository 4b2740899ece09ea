//go:build !amd64 || purego

package block

const hasVectors = false

func vectorLaterRows([]htDecoder) bool { return false }

func (*htDecoder) vectorMagSgn(*Coding, scaling, grid) bool { return false }

func (*bitStream) vectorForward([]byte) (bitWriter, int) { panic("block: no assembly in this build") }

func (*bitStream) vectorBackward(bitWriter, byte, []byte) (bitWriter, int) {
	panic("block: no assembly in this build")
}
