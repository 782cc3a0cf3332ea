package debian

import (
	"bytes"
	_ "embed" // for the keyring

	"github.com/ProtonMail/go-crypto/openpgp"
)

// Keyring has the public keys of Suite's archive, security updates and release: the files
// debian-archive-SUITE-* of the package debian-archive-keyring, joined. A test holds their fingerprints.
//
//go:embed keyring.gpg
var Keyring []byte

// Keys returns those of Keyring.
func Keys() openpgp.EntityList {
	keys, _ := openpgp.ReadKeyRing(bytes.NewReader(Keyring)) // with none, nothing is believed
	return keys
}
