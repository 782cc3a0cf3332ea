//go:build linux

package jetable_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/jetable/jetable"
)

// Run a script that you do not trust, with no folder and no network.
func Example() {
	ctx := context.Background()
	sandbox, err := jetable.Start(ctx, jetable.Options{Flags: []string{"--offline"}})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = sandbox.Stop() }()

	status, err := sandbox.Run(ctx, jetable.Command{
		Args:   []string{"sh"},
		Stdin:  strings.NewReader("echo $((6 * 7)); exit 3"),
		Stdout: os.Stdout,
	})
	fmt.Println(status, err)
	// Output:
	// 42
	// 3 <nil>
}

// The sandbox works in a project, and its receipt can undo what it did there.
func ExampleStart() {
	ctx := context.Background()
	project, err := os.MkdirTemp("", "project")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(project)

	sandbox, err := jetable.Start(ctx, jetable.Options{Project: project, Flags: []string{"--env", "WHO=world"}})
	if err != nil {
		log.Panic(err)
	}
	_, err = sandbox.Run(ctx, jetable.Command{Args: []string{"sh", "-c", "echo hello $WHO > greeting"}})
	fmt.Println(err, sandbox.Stop())

	greeting, _ := os.ReadFile(project + "/greeting")
	fmt.Print(string(greeting))
	// Output:
	// <nil> <nil>
	// hello world
}

// A kept sandbox can be saved with its memory, and taken up later by another program.
func ExampleSandbox_Save() {
	ctx := context.Background()
	first, err := jetable.Start(ctx, jetable.Options{Flags: []string{"--keep", "--name", "notebook"}})
	if err != nil {
		log.Panic(err)
	}
	_, err = first.Run(ctx, jetable.Command{Args: []string{"sh", "-c", "echo remembered > /dev/shm/note"}})
	fmt.Println(err, first.Save())

	later, err := jetable.Open("notebook")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = later.Remove(ctx) }()
	if err := later.Resume(ctx); err != nil {
		log.Panic(err)
	}
	if _, err := later.Run(ctx, jetable.Command{Args: []string{"cat", "/dev/shm/note"}, Stdout: os.Stdout}); err != nil {
		log.Panic(err)
	}
	// Output:
	// <nil> <nil>
	// remembered
}
