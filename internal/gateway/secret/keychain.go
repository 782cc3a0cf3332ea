package secret

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/zalando/go-keyring"
)

var errNoKeychain = errors.New("this session has no keychain")

type keychain interface {
	get(name string) (string, error)
	set(name, value string) error
	remove(name string) error
}

// systemKeychain is macOS's Keychain, or the desktop's Secret Service.
type systemKeychain struct{ service string }

// use runs op if there may be a keychain. Without an address, the D-Bus library would start a bus.
func (systemKeychain) use(op func() error) error {
	if runtime.GOOS != "darwin" && os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "" {
		return errNoKeychain
	}
	switch err := op(); {
	case err == nil:
		return nil
	case errors.Is(err, keyring.ErrNotFound):
		return fmt.Errorf("%w in the keychain any more; run `jetable secret set` again", ErrNotFound)
	case strings.Contains(err.Error(), "was not provided by any"), strings.HasPrefix(err.Error(), "dial "):
		return errNoKeychain // a bus with no Secret Service, as on a server, or no bus after all
	default:
		return fmt.Errorf("the keychain failed: %w; unlock it and try again", err)
	}
}

func (k systemKeychain) get(name string) (value string, err error) {
	err = k.use(func() error {
		value, err = keyring.Get(k.service, name)
		return err
	})
	if errors.Is(err, errNoKeychain) {
		err = fmt.Errorf("it is in the keychain, and %w; export it, or run `jetable secret set %s` here", err, name)
	}
	return value, err
}

func (k systemKeychain) set(name, value string) error {
	return k.use(func() error { return keyring.Set(k.service, name, value) })
}

func (k systemKeychain) remove(name string) error {
	if err := k.use(func() error { return keyring.Delete(k.service, name) }); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}
