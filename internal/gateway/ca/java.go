package ca

import (
	"crypto/sha1"
	"encoding/binary"
	"slices"
	"strconv"
	"unicode/utf16"
)

// JavaPassword is the customary password of a Java truststore. Reading one needs none.
const JavaPassword = "changeit"

// JavaTruststore returns the certificates of a PEM bundle as a JKS file, which
// every JDK accepts as -Djavax.net.ssl.trustStore.
func JavaTruststore(bundle []byte) []byte {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	order := binary.BigEndian
	text := func(b []byte, s string) []byte { return append(order.AppendUint16(b, uint16(len(s))), s...) }

	certs := slices.Collect(certificates(bundle))
	store := order.AppendUint32(nil, magic)
	store = order.AppendUint32(store, version)
	store = order.AppendUint32(store, uint32(len(certs)))
	for i, der := range certs {
		store = order.AppendUint32(store, trustedCertificate)
		store = text(store, "root-"+strconv.Itoa(i))
		store = order.AppendUint64(store, 0) // when it was added
		store = text(store, "X.509")
		store = append(order.AppendUint32(store, uint32(len(der))), der...)
	}

	var salted []byte
	for _, unit := range utf16.Encode([]rune(JavaPassword)) {
		salted = order.AppendUint16(salted, unit)
	}
	sum := sha1.Sum(slices.Concat(salted, []byte("Mighty Aphrodite"), store)) // the format's own salt
	return append(store, sum[:]...)
}
