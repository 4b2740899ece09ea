//go:build !purego

package mem

// streamLines copies one or more whole lines, to an address that is a multiple of cacheLine.
//
//go:noescape
func streamLines(to, from []byte)
