package remote

import (
	"fmt"
	"maps"
	"slices"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/share"
)

const (
	// maxHeld bounds the bytes of one folder's changes.
	maxHeld = 10e9
	// entryCost is what even an empty folder takes when it is held, and stageCost what a line of the record does.
	entryCost, stageCost = 4096, 1024
)

// A holder puts what a server says has changed in one folder into the receipt's record and held store.
type holder struct {
	// sent is the folder as the server got it, and fetched what it last said differs from that.
	sent, fetched listing.Listing
	record        *journal.Record
	store         *held.Store
	in            *intake

	courses map[string]*course
	// edited has the user's files that are no longer as they were sent.
	edited  map[string]bool
	entries []*journal.Entry
	edits   []held.Edit
}

// known returns what the server had at a path when that was last fetched.
func (h *holder) known(path string) listing.Entry {
	if e, ok := h.fetched[path]; ok {
		return e
	}
	return h.sent.At(path)
}

// fetchFolder holds all of a folder's new changes, or none. whole says that the server has no others.
func (t *Task) fetchFolder(s *Server, f share.Folder, paths *receipt.Selection) (whole bool, err error) {
	h := &holder{courses: map[string]*course{}, edited: map[string]bool{}}
	if h.sent, err = listing.Load(t.listingFile(f.Host, "sent")); err != nil {
		return false, err
	}
	if h.fetched, err = loadIfAny(t.listingFile(f.Host, "fetched")); err != nil {
		return false, err
	}
	past, then := t.askPast(s, f.Host)
	if then != nil {
		defer then.Close()
	}
	now, err := s.link.Open(link.Request{Task: t.ID, Changes: f.Host})
	if err != nil {
		return false, err
	}
	defer now.Close()
	changes, err := listing.Read(now.In)
	if err != nil {
		return false, err
	}
	news := h.sent.With(changes).Since(h.sent.With(h.fetched), listing.Entry.Alike)
	all := []listing.Listing{news}
	for _, step := range past.Steps {
		all = append(all, step.Listing)
	}
	if whole, err = t.sift(all, f, paths); err != nil {
		return false, err
	}
	if slices.ContainsFunc(all, func(l listing.Listing) bool { return len(l) > 0 }) {
		had, err := t.hold(h, f.Host, answers{news, past, now, then})
		if whole = whole && had; err != nil {
			return false, err
		}
	}
	if whole && past.Through > t.Through[f.Host] {
		if t.Through == nil {
			t.Through = map[string]journal.Mark{}
		}
		t.Through[f.Host] = past.Through
	}
	return whole, nil
}

// sift takes out what the rules keep from a guest, and what the user did not ask for. whole is false if there was some of the latter.
func (t *Task) sift(all []listing.Listing, f share.Folder, paths *receipt.Selection) (whole bool, err error) {
	rules, err := t.rules(f)
	if err != nil {
		return false, err
	}
	whole = true
	refused := map[string]bool{}
	for _, l := range all {
		maps.DeleteFunc(l, func(name string, e listing.Entry) bool {
			switch {
			case rules.HidesOnTheWay(name):
				refused[name] = true
			// What the server took for dependencies it has not listed. The agent may have had git track the rest.
			case rules.Of(name, pathrule.KindOf(e.Mode)) == pathrule.GuestOnly && !rules.IsDependencies(rules.GuestTop(name)):
			case !paths.Has(f.Host, name):
				whole = false
			default:
				return false
			}
			return true
		})
	}
	if len(refused) > 0 {
		progress.Say(printable.Line("not taken from the server, since they are hidden from the sandbox: " + receipt.Some(slices.Sorted(maps.Keys(refused)))))
	}
	return whole, nil
}

// room is how many bytes may be fetched. They are stored in the record, held, and copied once more by apply.
func (t *Task) room(fetched, news listing.Listing) int64 {
	room := int64(maxHeld)
	for name, e := range fetched {
		if _, replaced := news[name]; !replaced && e.IsFile() {
			room -= e.Size
		}
	}
	return min(room, disk.Free(t.Receipt.Dir)/3) - int64(len(news))*entryCost
}

// answers are what a server has said of a folder, with the streams on which it waits to send content. then may be nil.
type answers struct {
	news      listing.Listing
	past      listing.Past
	now, then *link.Stream
}

// hold takes the answers in. had is false if a file could not be had.
func (t *Task) hold(h *holder, folder string, a answers) (had bool, err error) {
	r, room := t.Receipt, t.room(h.fetched, a.news)
	if a.news.Bytes() > room {
		return false, fmt.Errorf("they are %s in %s, and the limit is %s, or a third of the free disk; take some, as in `jetable apply -- src`",
			receipt.Bytes(a.news.Bytes()), receipt.Count(len(a.news), "file"), receipt.Bytes(maxHeld))
	}
	lock, err := r.Edit() // against an undo or an apply
	if err != nil {
		return false, err
	}
	defer lock.Close()
	store := r.Content()
	defer store.Close()
	if h.in, err = newIntake(store, t.file("incoming"), r.On, room); err != nil {
		return false, err
	}
	if h.record, err = r.Record(store, folder); err != nil {
		return false, err
	}
	if h.store, err = held.Open(r.Dir, folder); err != nil {
		return false, err
	}
	defer h.store.Close()
	defer h.discard()

	if had, err = h.receive(a); err != nil {
		return false, err
	}
	var cost int64
	for _, step := range a.past.Steps {
		cost += int64(len(step.Listing)) * stageCost
	}
	if cost > max(h.in.room, 0) {
		t.sayNoPast(listing.ErrTooLarge)
		a.past.Steps, cost = nil, 0
	}
	h.in.room -= cost
	h.plot(a.past, a.news)
	paths := slices.Sorted(maps.Keys(h.courses))
	if err := h.gather(folder, paths, a.then); err != nil {
		return false, err
	}
	for _, path := range paths {
		_, isNew := a.news[path]
		if err := h.follow(path, isNew); err != nil {
			return false, err
		}
	}
	if err := h.commit(r, folder); err != nil {
		return false, err
	}
	maps.Copy(h.fetched, a.news)
	maps.DeleteFunc(h.fetched, func(path string, e listing.Entry) bool { return e.Alike(h.sent.At(path)) })
	return had, h.fetched.Save(t.listingFile(folder, "fetched"))
}

// receive stores the new files, and has the answers say what came. One that has gone meanwhile is left to the next fetch.
func (h *holder) receive(a answers) (had bool, err error) {
	files := maps.Clone(a.news)
	maps.DeleteFunc(files, func(_ string, e listing.Entry) bool { return !e.IsFile() })
	got, err := h.in.fromServer(a.now, files, false)
	had = true
	for path, e := range got {
		if a.news[path] = e; !e.Exists() {
			had = false
			delete(a.news, path)
			for _, step := range a.past.Steps {
				delete(step.Listing, path)
			}
		}
	}
	return had, err
}

// gather stores, while there is room, the contents that the paths were sent with, and then those that they had in between.
func (h *holder) gather(dir string, paths []string, server *link.Stream) error {
	folder, _ := nofollow.OpenResolved(dir)
	if folder != nil {
		defer folder.Close()
	}
	var wanted []listing.Entry
	for _, path := range paths {
		sent := h.sent.At(path)
		if _, known := h.base(path); known || !h.in.lacks(sent) || sent.Size > h.in.room {
			continue
		}
		if err := h.in.fromFolder(folder, sent); err != nil {
			return err
		}
		if h.edited[path] = h.in.lacks(sent); sent.Size <= held.MaxBase {
			wanted = append(wanted, sent)
		}
	}
	if server == nil {
		return nil
	}
	return h.in.bySum(server, append(wanted, h.earlier(paths)...))
}
