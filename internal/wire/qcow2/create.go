package qcow2

import (
	"encoding/binary"
	"errors"
	"os"
)

// Create makes an empty qcow2 file for a disk of size bytes. Running
// qemu-img for this would take a tenth of a sandbox's start.
//
// Its clusters are the header, the refcount table, one refcount block, and the L1 table.
func Create(path string, size int64) error {
	const (
		clusterBits = 16
		cluster     = 1 << clusterBits
		perL1Entry  = cluster / 8 * cluster
	)
	l1Entries := (size + perL1Entry - 1) / perL1Entry
	clusters := 3 + (8*l1Entries+cluster-1)/cluster

	order := binary.BigEndian
	header := make([]byte, 104)
	copy(header, "QFI\xfb")
	order.PutUint32(header[4:], 3) // version
	order.PutUint32(header[20:], clusterBits)
	order.PutUint64(header[24:], uint64(size))
	order.PutUint32(header[36:], uint32(l1Entries))
	order.PutUint64(header[40:], 3*cluster) // the L1 table
	order.PutUint64(header[48:], 1*cluster) // the refcount table
	order.PutUint32(header[56:], 1)         // its clusters
	order.PutUint32(header[96:], 4)         // refcounts have 2^4 bits
	order.PutUint32(header[100:], uint32(len(header)))
	var refcounts []byte
	for range clusters {
		refcounts = order.AppendUint16(refcounts, 1)
	}

	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for i, data := range [][]byte{header, order.AppendUint64(nil, 2*cluster), refcounts} {
		_, writeErr := f.WriteAt(data, int64(i)*cluster)
		err = errors.Join(err, writeErr)
	}
	return errors.Join(err, f.Truncate(clusters*cluster), f.Close())
}
