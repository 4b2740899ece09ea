//go:build !amd64 || purego

package mem

func streamLines(to, from []byte) { copy(to, from) }
