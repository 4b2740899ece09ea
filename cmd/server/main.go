// Command server is the subband program under another name. Without a command, it serves.
package main

import (
	"os"

	"github.com/subband-dev/subband/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
