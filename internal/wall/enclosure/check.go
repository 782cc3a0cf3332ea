package enclosure

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/jetable/jetable/internal/host/distro"
	"github.com/jetable/jetable/internal/settings"
)

// Find returns the first of these programs that is installed.
func Find(wall settings.Wall, needs distro.Package, names ...string) (string, error) {
	for _, name := range names {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("the %s wall needs %s, which is not installed; %s", wall, names[0], needs.Remedy())
}

// CheckDevice asks for what most distributions give: the device is open to every user.
func CheckDevice(path, module string) error {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	switch {
	case err == nil:
		return f.Close()
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("this wall needs %s, which you may not open; run `sudo chmod 666 %[1]s`, as most distributions do", path)
	}
	return fmt.Errorf("this wall needs %s: %w; run `sudo modprobe %s`, or give your container the device", path, errors.Unwrap(err), module)
}

// NamespaceRemedy lets one program make user namespaces, and leaves the restriction on for the rest.
func NamespaceRemedy(profile, program string) string {
	return fmt.Sprintf(`This wall needs a user namespace. Ubuntu 24.04 and later restrict those with AppArmor; to allow this one program:
  echo 'abi <abi/4.0>, profile %[1]s "%[2]s" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/%[1]s
  sudo apparmor_parser -r /etc/apparmor.d/%[1]s
Elsewhere see that the sysctl user.max_user_namespaces is not 0. --isolation vm needs neither.`, profile, program)
}
