package ca

import "os/exec"

// keychains are where Apple's roots, and those that an administrator added, are kept.
func keychains() []string {
	return []string{"/System/Library/Keychains/SystemRootCertificates.keychain", "/Library/Keychains/System.keychain"}
}

func keychainRoots() []byte {
	out, _ := exec.Command("/usr/bin/security", append([]string{"find-certificate", "-a", "-p"}, keychains()...)...).Output()
	return out
}
