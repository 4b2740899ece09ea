// Command checkmacos checks what can be checked of the macOS build without a Mac. scripts/check-macos runs it.
package main

import (
	"errors"
	"fmt"
	"os"
)

func main() {
	if err := errors.Join(translateAll(), checkTypes("./...")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
