package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A sandbox that has an origin keeps its agent's conversation in its receipt, since several may go on from one turn.
const conversationDir = "conversation"

// copyConversation returns the sandbox's own folder in place of the project's usual one. It has
// the agent's memory, and the conversation as it was at talk, unless that is nil.
func (in *instance) copyConversation(talk *receipt.Point, usual string) (own string, err error) {
	own = filepath.Join(in.receipt.Dir(), conversationDir, filepath.Base(usual))
	if err := os.MkdirAll(own, 0o700); err != nil {
		return "", err
	}
	from, sights := usual, map[string]*receipt.Sight{}
	if talk != nil {
		source, err := in.receiptOf(talk)
		if err != nil {
			return "", err
		}
		if from = source.Conversation(filepath.Base(usual)); from == "" {
			return own, nil
		} else if sights, err = source.Sights(from, *talk, from, false); err != nil {
			return "", err
		}
	} else if slices.Contains(in.spec.Exclusive, usual) { // a database, which another sandbox may have open
		return own, nil
	}
	// The project's folder has the transcript of each conversation that it ever had.
	others := !hostpath.Within(hostpath.Resolved(in.spec.Dirs.Receipts()), hostpath.Resolved(from))
	folder, err := nofollow.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return own, nil
	} else if err != nil {
		return "", err
	}
	defer folder.Close()
	files := map[string]journal.Version{}
	_ = folder.Walk(".", func(name string, info nofollow.Info, _ error) error {
		files[name] = journal.Live(folder, name, info)
		return nil
	})
	for name, s := range sights {
		files[name] = s.Version
	}
	for name, v := range files {
		if s := sights[name]; v.IsFile() && !v.Unread() && (!others || !strings.HasSuffix(name, ".jsonl") || s != nil && s.Own) {
			err = errors.Join(err, writeVersion(filepath.Join(own, filepath.FromSlash(path.Clean("/"+name))), v))
		}
	}
	return own, err
}

// writeVersion makes a file in a folder that has only what it made.
func writeVersion(file string, v journal.Version) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	to, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(v.CopyTo(to), to.Close()); errors.Is(err, fs.ErrNotExist) { // another sandbox has just deleted it
		return os.Remove(file)
	}
	return errors.Join(err, os.Chtimes(file, v.ModTime, v.ModTime))
}
