package held

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jetable/jetable/internal/host/disk"
)

const formatVersion = 2

// header is the log's first line.
type header struct {
	Version int            `json:"version"`
	Root    disk.RawString `json:"root"`
}

// A record is an Edit, or the news that a version reached the host, was set aside or is
// borrowed. Each later line of the log is an array of records that count together.
type record struct {
	Path    disk.RawString `json:"path"`
	Time    int64          `json:"time,omitempty"`
	Entry   *Entry         `json:"entry,omitempty"`
	Applied *version       `json:"applied,omitempty"`
	Aside   *version       `json:"aside,omitempty"`
	// By is the receipt that took over what was set aside.
	By string `json:"by,omitempty"`
	// Given says that what is set aside never was a change.
	Given bool  `json:"given,omitempty"`
	Loan  *loan `json:"loan,omitempty"`
}

// load opens and reads the log, if there is one.
func (s *Store) load(flag int) error {
	f, err := os.OpenFile(filepath.Join(s.dir, "log"), flag, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	s.log = f
	if err := s.catchUp(); err != nil {
		s.log = nil
		return errors.Join(err, f.Close())
	}
	return nil
}

// create puts the store on the disk, unless it is there.
func (s *Store) create() error {
	if s.log != nil {
		return nil
	}
	line, err := json.Marshal(header{formatVersion, disk.RawString(s.root)})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(s.dir, "data"), 0o700); err != nil {
		return err
	}
	if err := disk.WriteFile(filepath.Join(s.dir, "log"), append(line, '\n'), 0o600); err != nil {
		return err
	}
	return s.load(os.O_RDWR | os.O_APPEND)
}

// catchUp reads the lines that are new. An unfinished last line does not count.
func (s *Store) catchUp() error {
	info, err := s.log.Stat()
	if err != nil || info.Size() == s.offset {
		return err
	}
	lines := bufio.NewReader(io.NewSectionReader(s.log, s.offset, info.Size()-s.offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.readLine(line); err != nil {
			return fmt.Errorf("%s %w", s.log.Name(), err)
		}
		s.offset += int64(len(line))
	}
}

func (s *Store) readLine(line []byte) error {
	if s.offset == 0 {
		var h header
		if err := json.Unmarshal(line, &h); err != nil {
			return fmt.Errorf("is damaged: %w", err)
		}
		if h.Version > formatVersion {
			return fmt.Errorf("has format %d, and this jetable reads up to %d; upgrade jetable", h.Version, formatVersion)
		}
		s.root = string(h.Root)
		return nil
	}
	if s.skims && line[0] == scratchMark {
		return nil
	}
	var records []record
	if err := json.Unmarshal(line, &records); err != nil {
		return fmt.Errorf("is damaged at byte %d: %w", s.offset, err)
	}
	s.noteLine(line[0] == scratchMark, records)
	for _, r := range records {
		if s.replay(r); s.opened {
			s.settled[string(r.Path)], s.past.noted = struct{}{}, nil
		}
	}
	return nil
}

// write logs the records, and then reflects them in the index.
func (s *Store) write(records []record) error {
	return locked(s.log, func() error {
		if err := s.catchUp(); err != nil {
			return err
		}
		marked := s.onlyScratch(records)
		if err := appendLine(s.log, records, marked); err != nil {
			return err
		}
		s.noteLine(marked, records)
		for _, r := range records {
			s.replay(r)
		}
		var err error
		s.offset, err = s.log.Seek(0, io.SeekEnd)
		return err
	})
}

// locked keeps other writers out: the sandbox and `jetable apply` share the log.
func locked(f *os.File, do func() error) error {
	for {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX)
		if err == nil {
			break
		} else if !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
	defer syscall.Flock(int(f.Fd()), syscall.LOCK_UN) //nolint:errcheck // closing the file also unlocks it
	return do()
}

// appendLine adds a line, in place of any that a full disk or a crash cut short.
func appendLine(f *os.File, records []record, marked bool) error {
	line, err := json.Marshal(records)
	if err != nil {
		return err
	}
	if marked {
		line = append([]byte{scratchMark}, line...)
	}
	info, err := f.Stat()
	if err != nil {
		return err
	} else if info.Sys().(*syscall.Stat_t).Nlink == 0 {
		return errors.New("the sandbox has just ended, and rewritten its log; try again")
	}
	size := info.Size()
	end := size
	for last := []byte{0}; end > 0; end-- {
		if _, err := f.ReadAt(last, end-1); err != nil {
			return err
		} else if last[0] == '\n' {
			break
		}
	}
	if end < size {
		if err := f.Truncate(end); err != nil {
			return err
		}
	}
	_, err = f.Write(append(line, '\n'))
	return err
}
