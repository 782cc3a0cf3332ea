// Command jetable runs a coding agent in a disposable machine.
package main

import (
	"os"

	_ "github.com/jetable/jetable" // carries the guest program's source
	"github.com/jetable/jetable/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
