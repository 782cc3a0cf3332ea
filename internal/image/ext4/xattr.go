package ext4

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"strings"
)

// An attribute's name is stored as the number of its prefix, and the rest.
type attribute struct {
	prefix      byte
	name, value string
}

// parseAttribute reports false for an attribute that Linux does not have.
func parseAttribute(name, value string) (attribute, bool) {
	switch name {
	case "system.posix_acl_access":
		return attribute{2, "", packACL(value)}, true
	case "system.posix_acl_default":
		return attribute{3, "", packACL(value)}, true
	}
	space, rest, _ := strings.Cut(name, ".")
	prefix := map[string]byte{"user": 1, "trusted": 4, "security": 6}[space]
	return attribute{prefix, rest, value}, prefix != 0 && rest != "" && len(name) <= 255 && !strings.Contains(name, "\x00")
}

// packACL turns the form that getxattr gives into ext4's, where only named users and groups have an id.
func packACL(acl string) string {
	const user, group = 2, 8
	packed := "\x01\x00\x00\x00"
	for at := 4; at+8 <= len(acl); at += 8 {
		if acl[at] == user || acl[at] == group {
			packed += acl[at : at+8]
		} else {
			packed += acl[at : at+4]
		}
	}
	return packed
}

// xattrBlock returns the block that holds the attributes, or nil if there are none.
func xattrBlock(xattrs map[string]string) ([]byte, error) {
	var attributes []attribute
	for name, value := range xattrs {
		if a, ok := parseAttribute(name, value); ok {
			attributes = append(attributes, a)
		}
	}
	if len(attributes) == 0 {
		return nil, nil
	}
	slices.SortFunc(attributes, func(a, b attribute) int {
		return cmp.Or(cmp.Compare(a.prefix, b.prefix), cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
	})
	block := make([]byte, blockSize)
	for i, field := range []uint32{0xea020000, 1, 1} { // magic, references, blocks
		le.PutUint32(block[4*i:], field)
	}
	entry, values := 32, blockSize // entries grow up, and values down
	for _, a := range attributes {
		next, padded := entry+16+(len(a.name)+3)&^3, (len(a.value)+3)&^3
		if values -= padded; values < next+4 {
			return nil, errors.New("a file's extended attributes take more than 4 KiB")
		}
		copy(block[values:], a.value)
		block[entry], block[entry+1] = byte(len(a.name)), a.prefix
		if padded > 0 {
			le.PutUint16(block[entry+2:], uint16(values))
		}
		le.PutUint32(block[entry+8:], uint32(len(a.value)))
		le.PutUint32(block[entry+12:], hashAttribute(a.name, block[values:values+padded]))
		copy(block[entry+16:], a.name)
		entry = next
	}
	return block, nil
}

// CheckXattrs says whether a file can have these extended attributes.
func CheckXattrs(xattrs map[string]string) error {
	_, err := xattrBlock(xattrs)
	return err
}

func hashAttribute(name string, value []byte) (hash uint32) {
	for _, c := range []byte(name) {
		hash = bits.RotateLeft32(hash, 5) ^ uint32(c)
	}
	for word := range slices.Chunk(value, 4) {
		hash = bits.RotateLeft32(hash, 16) ^ le.Uint32(word)
	}
	return hash
}
