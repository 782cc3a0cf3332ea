// Command jetable runs a coding agent in a disposable machine.
package main

import (
	"os"

	_ "github.com/jetable/jetable" // carries the guest program's source, and takes over a process that is to be a supervisor
	"github.com/jetable/jetable/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
