//go:build cgo && linux

package libdeflate

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stddef.h>

static void *(*alloc_decompressor)(void);
static int (*zlib_decompress)(void *decompressor, const void *in, size_t in_bytes, void *out, size_t room, size_t *out_bytes);
static void (*free_decompressor)(void *);

static _Bool load(void) {
	void *library = dlopen("libdeflate.so.0", RTLD_NOW);
	return library && (alloc_decompressor = dlsym(library, "libdeflate_alloc_decompressor")) &&
		(zlib_decompress = dlsym(library, "libdeflate_zlib_decompress")) &&
		(free_decompressor = dlsym(library, "libdeflate_free_decompressor"));
}

static ptrdiff_t inflate_zlib(void *out, size_t room, const void *in, size_t in_bytes) {
	size_t out_bytes = 0;
	void *decompressor = alloc_decompressor();
	_Bool ok = decompressor && zlib_decompress(decompressor, in, in_bytes, out, room, &out_bytes) == 0;
	free_decompressor(decompressor);
	return ok ? (ptrdiff_t)out_bytes : -1;
}
*/
import "C"

import (
	"sync"
	"unsafe"
)

// Installed reports whether the system has the library.
var Installed = sync.OnceValue(func() bool { return bool(C.load()) })

func inflate(dst, coded []byte) (n int, ok bool) {
	n = int(C.inflate_zlib(unsafe.Pointer(&dst[0]), C.size_t(len(dst)), unsafe.Pointer(&coded[0]), C.size_t(len(coded))))
	return max(n, 0), n >= 0
}
