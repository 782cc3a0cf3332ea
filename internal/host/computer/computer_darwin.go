package computer

import "golang.org/x/sys/unix"

// Boot changes when the computer restarts.
func Boot() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

func processor() string {
	name, _ := unix.Sysctl("machdep.cpu.brand_string")
	return name
}
