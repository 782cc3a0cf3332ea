package ca

var hostKeychains = keychains{
	program:  "/usr/bin/security",
	roots:    "/System/Library/Keychains/SystemRootCertificates.keychain",
	added:    "/Library/Keychains/System.keychain",
	settings: "/Library/Trust Settings/Admin.plist",
}
