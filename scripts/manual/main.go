// Command manual writes jetable's man pages and shell completions into a folder.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/jetable/jetable/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual FOLDER")
	}
	if err := write(filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")); err != nil {
		log.Fatal(err)
	}
}

func write(man, completions string) error {
	root := cli.Commands()
	root.DisableAutoGenTag = true
	root.InitDefaultCompletionCmd()
	return errors.Join(
		os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "jetable", Manual: "jetable manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "jetable.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "jetable.zsh")),
		root.GenFishCompletionFile(filepath.Join(completions, "jetable.fish"), true),
	)
}
