// Command jetable runs a coding agent in a disposable machine.
package main

import (
	"os"

	"github.com/jetable/jetable/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
