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
	start, err := binary.Append(nil, order, header{
		Magic: [4]byte([]byte(Magic)), Version: 3, Length: 104, ClusterBits: clusterBits, Size: uint64(size),
		Refcounts: cluster, RefcountClusters: 1, RefcountOrder: 4, // each has 2^4 bits
		L1: 3 * cluster, L1Entries: uint32(l1Entries),
	})
	if err != nil {
		return err
	}
	var refcounts []byte
	for range clusters {
		refcounts = order.AppendUint16(refcounts, 1)
	}

	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for i, data := range [][]byte{start, order.AppendUint64(nil, 2*cluster), refcounts} {
		_, writeErr := f.WriteAt(data, int64(i)*cluster)
		err = errors.Join(err, writeErr)
	}
	return errors.Join(err, f.Truncate(clusters*cluster), f.Close())
}
