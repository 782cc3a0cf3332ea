package service

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// StorageKeyVariable holds the operator's storage key, and after it any earlier ones that it replaces.
const StorageKeyVariable = "JETABLE_STORAGE_KEY"

const minStorageKey = 32

// A Vault derives tokens, and encrypts what a backend stores of its clients' secrets. Its key
// never changes: the operator's only locks it, so that changing that one rewrites nothing else.
type Vault struct{ key [32]byte }

// VaultKeyVersion is the newest form of a VaultKey.
const VaultKeyVersion = 1

// A VaultKey is a Vault as it is stored: Locked by the operator's storage key if there is one, and otherwise Clear.
type VaultKey struct {
	Version int    `json:"version"`
	Clear   []byte `json:"clear,omitempty"`
	Locked  []byte `json:"locked,omitempty"`
}

// OpenVault opens what is stored with any of the operator's keys, or makes a new vault if stored is zero.
// Unless next is nil, the caller must store it in place of stored before it uses the vault.
func OpenVault(stored VaultKey, keys []string) (v Vault, next *VaultKey, err error) {
	if len(keys) > 0 && len(keys[0]) < minStorageKey {
		return v, nil, fmt.Errorf("%s could be guessed; use %d characters or more, as from `openssl rand -hex 32`", StorageKeyVariable, minStorageKey)
	}
	lock := func(key string) Vault { return Vault{sha256.Sum256([]byte(key))} }
	const label = "vault"
	key, opener := stored.Clear, -1
	switch {
	case stored.Version == 0:
		key = make([]byte, len(v.key))
		rand.Read(key)
	case stored.Locked != nil:
		opener = slices.IndexFunc(keys, func(each string) bool {
			key, err = lock(each).Decrypt(label, stored.Locked)
			return err == nil
		})
		if opener < 0 {
			return v, nil, fmt.Errorf("the sandboxes' secrets are locked with a storage key that %s does not hold; set it as it was, or to the new key, a space and the old one", StorageKeyVariable)
		}
	}
	if copy(v.key[:], key) != len(v.key) {
		return v, nil, errors.New("the key to the sandboxes' secrets is damaged; restore it from a backup")
	}
	if len(keys) > 0 && opener != 0 {
		next = &VaultKey{Version: VaultKeyVersion, Locked: lock(keys[0]).Encrypt(label, key)}
	} else if stored.Version == 0 {
		next = &VaultKey{Version: VaultKeyVersion, Clear: key}
	}
	return v, next, nil
}

func (v Vault) sum(words ...string) []byte {
	mac := hmac.New(sha256.New, v.key[:])
	mac.Write([]byte(strings.Join(words, "\x00")))
	return mac.Sum(nil)
}

// Derive returns letters and digits that only this vault can make of text, and that say nothing of it.
func (v Vault) Derive(purpose, text string) string {
	return base32.StdEncoding.EncodeToString(v.sum("derive", purpose, text)[:20])
}

// aead has a key for each label, so that what is moved to another record does not open there.
func (v Vault) aead(label string) cipher.AEAD {
	block, _ := aes.NewCipher(v.sum("encrypt", label)) // these fail only for a key of the wrong size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// Encrypt returns what only Decrypt, with the same label, can read.
func (v Vault) Encrypt(label string, data []byte) []byte {
	return v.aead(label).Seal(nil, nil, data, nil)
}

// Decrypt fails if anything was changed.
func (v Vault) Decrypt(label string, data []byte) ([]byte, error) {
	plain, err := v.aead(label).Open(nil, nil, data, nil)
	if err != nil {
		return nil, errors.New("its secrets are damaged, or were encrypted by another server")
	}
	return plain, nil
}
