// Command subband decodes JPEG 2000 and HTJ2K files and gives their statistics or pixels, from the command line
// or as an HTTP service.
package main

import (
	"os"

	"github.com/subband-dev/subband/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
