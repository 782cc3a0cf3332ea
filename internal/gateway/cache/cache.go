// Package cache keeps what package hosts have sent, for all of a user's sandboxes.
//
// No guest can write to it, or sway what is stored for another: a key is the whole
// of a request that the gateway has worded. A failure here only costs a download.
package cache

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
)

const (
	// Limit is the most that the cache holds. What was used longest ago goes first.
	Limit = 10 << 30
	// reserve is what it leaves free on the disk.
	reserve = 2 << 30
	version = 1
)

// A Cache is a folder, which several processes use at once. Each entry is a line of JSON, and then the body.
type Cache struct {
	Dir   string
	Limit int64

	// drafts counts the bytes that are on their way, and added those since the last trim.
	drafts, added atomic.Int64
	trimming      sync.Mutex
	trimmed       bool
}

// Meta is what is kept of a reply beside its body.
type Meta struct {
	Version int         `json:"version"`
	Header  http.Header `json:"header"`
	// Hops are the redirects that led to it.
	Hops []Hop `json:"hops,omitempty"`
}

// A Hop is an address without its query, and the IP address that --add-host gave its host, if it did.
type Hop struct {
	URL   string `json:"url"`
	Added string `json:"added,omitempty"`
}

// An Entry is open, and reads as its body.
type Entry struct {
	Meta
	Size int64
	io.Reader
	io.Closer
}

func (c *Cache) path(key string) string {
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	return filepath.Join(c.Dir, name[:2], name[2:])
}

// Open returns nil if nothing is kept for the key.
func (c *Cache) Open(key string) *Entry {
	f, err := os.Open(c.path(key))
	if err != nil {
		return nil
	}
	body := bufio.NewReaderSize(f, 64<<10)
	e := &Entry{Reader: body, Closer: f}
	line, err := body.ReadBytes('\n')
	info, statErr := f.Stat()
	if errors.Join(err, statErr, json.Unmarshal(line, &e.Meta)) != nil || e.Version != version {
		_ = f.Close()
		return nil
	}
	e.Size = info.Size() - int64(len(line))
	_ = os.Chtimes(f.Name(), time.Time{}, time.Now())
	return e
}

// Keep returns body, and stores it once it has been read to its end, if it then has the digest or that is empty.
func (c *Cache) Keep(key string, meta Meta, digest string, body io.ReadCloser) io.ReadCloser {
	dir := filepath.Dir(c.path(key))
	if os.MkdirAll(dir, 0o700) != nil || disk.Free(dir) < reserve+c.drafts.Load() {
		return body
	}
	f, err := os.CreateTemp(dir, draftPrefix)
	if err != nil {
		return body
	}
	d := &draft{cache: c, body: body, file: f, path: c.path(key), digest: digest, sum: sha256.New()}
	meta.Version = version
	d.failed = json.NewEncoder(f).Encode(meta) != nil
	return d
}

const draftPrefix = "draft-"

type draft struct {
	cache         *Cache
	body          io.ReadCloser
	file          *os.File
	path, digest  string
	sum           hash.Hash
	size          int64
	whole, failed bool
}

func (d *draft) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	if !d.failed {
		d.size += int64(n)
		_, full := d.file.Write(p[:n])
		d.failed = d.cache.drafts.Add(int64(n)) > d.cache.Limit/4 || full != nil
		d.sum.Write(p[:n])
	}
	d.whole = err == io.EOF
	return n, err
}

func (d *draft) Close() error {
	if d.file == nil {
		return nil
	}
	right := d.whole && !d.failed && (d.digest == "" || d.digest == fmt.Sprintf("%x", d.sum.Sum(nil)))
	if !right || d.file.Sync() != nil || os.Rename(d.file.Name(), d.path) != nil {
		_ = os.Remove(d.file.Name())
	}
	_, d.file = d.file.Close(), nil
	d.cache.drafts.Add(-d.size)
	d.cache.grew(d.size)
	return d.body.Close()
}
