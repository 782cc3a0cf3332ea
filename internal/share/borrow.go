package share

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A commit reaches the host at once, and a held file in it does not. A sandbox that saw
// only the host's files would take the difference for an edit, and commit it.

// Past these limits, only what git tracks is borrowed, since each start copies it.
const (
	maxLoans     = 1000
	maxLoanBytes = 16 << 20
)

// An offer is a change that another sandbox holds.
type offer struct {
	held.Change
	lender string
	guest  journal.Version
	// checkout is nil outside of one. indexed is the object that its index has there, if any.
	checkout *checkout
	indexed  string
}

// Borrow lets the guest see what the path rules hold of the project's other sandboxes. Call it before Serve.
func (s *Server) Borrow() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.folders {
		if !f.Plain {
			err = errors.Join(err, f.tidy(), f.borrow())
		}
	}
	return err
}

func (f *folder) borrow() error {
	offers, size := f.offers()
	if len(offers) == 0 {
		return nil
	}
	host, err := nofollow.Open(f.Files())
	if err != nil {
		return err
	}
	defer host.Close()
	if f.lookInIndexes(offers); len(offers) > maxLoans || size > maxLoanBytes {
		offers = slices.DeleteFunc(offers, func(o *offer) bool { return o.indexed == "" && o.guest.IsFile() })
	}
	// A folder is emptied before it goes, and made before it is filled.
	slices.SortFunc(offers, func(a, b *offer) int { return strings.Compare(a.Path, b.Path) })
	for _, o := range slices.Backward(offers) {
		if !o.guest.Exists {
			err = cmp.Or(err, f.accept(host, o))
		}
	}
	for _, o := range offers {
		if o.guest.Exists {
			err = cmp.Or(err, f.accept(host, o))
		}
	}
	return cmp.Or(err, f.server.content.Sync())
}

// offers returns the latest change to each path that this sandbox does not hold itself, and their size.
func (f *folder) offers() (offers []*offer, size int64) {
	seen := map[string]bool{}
	for _, r := range f.server.cfg.Receipt.Lenders(f.Host) {
		changes, _ := held.Offered(r.Dir, f.Host) // One that is damaged says so when it is applied.
		for _, c := range changes {
			_, own := f.store.Get(c.Path)
			if v, err := c.Version(); err == nil && !own && !seen[c.Path] && !f.keepsInGuest(c.Path) {
				offers, size = append(offers, &offer{Change: c, lender: r.ID, guest: v}), size+v.Size
			}
			seen[c.Path] = true
		}
	}
	return offers, size
}

func (f *folder) lookInIndexes(offers []*offer) {
	f.server.standIns.busy = true
	defer func() { f.server.standIns.busy = false }()
	checkouts := map[*checkout]map[string]*offer{}
	for _, o := range offers {
		if o.checkout = f.checkoutOf(o.Path); o.checkout != nil {
			if checkouts[o.checkout] == nil {
				checkouts[o.checkout] = map[string]*offer{}
			}
			checkouts[o.checkout][o.Path] = o
		}
	}
	for c, byPath := range checkouts {
		index, err := guestDir{f.server, c.gitDir}.Open("index")
		if err != nil {
			continue
		}
		_ = gitfile.ReadIndex(index, c.hashSize, func(e gitfile.Entry) {
			if o := byPath[path.Join(c.top, e.Path)]; o != nil {
				o.indexed = e.Object
			}
		})
		_ = index.Close()
	}
}

// accept lays an offer over the host's file, with the user's edits merged in. One that does not fit is left out.
func (f *folder) accept(host *nofollow.Folder, o *offer) error {
	at, err := f.find(o.Path)
	if err != nil {
		return nil //nolint:nilerr // It is hidden, or its folder is gone.
	}
	defer at.close()
	// What was held of a hidden file may have come from a sandbox that saw it.
	if at.veiled || at.standIn != nil || at.mark != unmarked || f.hides(o.Path) && o.Base.Present {
		return nil
	}
	var now journal.Version
	if at.onHost {
		info, _ := host.Lstat(o.Path)
		now = journal.Opening(info, func() (*os.File, error) { return at.openFile(unix.O_RDONLY) })
	}
	store, want, fits := f.server.content, o.guest, true
	if !o.Base.Is(store, now) {
		want, fits = journal.Merge(o.Base.Version(store), o.guest, now, receipt.Mergeable(o.Path))
	}
	if !fits || want.Same(now) || o.outdated(now) || now.IsDir() && !want.IsDir() && f.checkReplaceable(at, true) != nil {
		return nil
	}
	if err := f.store.Borrow(store, o.lender, o.Change, want, held.Keep(store, now)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil // The lender is running, and has just replaced it.
}

// outdated reports whether the user's git has left the offer behind: it has switched or reset to
// what the host has, or is no longer in the midst of a rebase.
func (o *offer) outdated(now journal.Version) bool {
	c := o.checkout
	if c == nil {
		return false
	}
	if gitDir, _, ok := strings.Cut(o.Path+"/", "/rebase-merge/"); ok {
		return strings.HasPrefix(c.folder.server.text(c.folder.guestPath(gitDir+"/HEAD")), "ref:")
	}
	name := func(v journal.Version) string {
		if data, err := v.Bytes(gitfile.MaxBlob); err == nil && v.Exists && !v.IsDir() {
			return gitfile.NameOf(data, c.hashSize)
		}
		return ""
	}
	base := o.Base.Version(c.folder.server.content)
	if !o.guest.Exists || o.guest.Size == 0 || o.guest.SameContent(base) || o.indexed != name(base) && o.indexed != name(now) {
		return false
	}
	_, err := c.blob(name(o.guest)) // An edit that git never stored is no commit's.
	return err == nil
}

// tidy stops holding what no longer differs from the host's files.
func (f *folder) tidy() error {
	return f.store.Tidy(f.server.content, func(name string) held.Stamp {
		at, err := f.find(name)
		if err != nil {
			return held.Stamp{}
		}
		defer at.close()
		return at.base()
	})
}
