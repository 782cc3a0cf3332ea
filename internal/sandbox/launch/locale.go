package launch

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/wire"
)

const zones = "/usr/share/zoneinfo"

// locale returns the variables that give the guest the user's time zone and language.
func (r Request) locale() (env []string) {
	if r.Forwarded != nil {
		return r.Forwarded.Locale
	}
	if zone := timeZone(); zone != "" {
		env = append(env, "TZ="+zone)
	}
	name, _, _ := strings.Cut(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG")), ".")
	if name, _, _ = strings.Cut(name, "@"); strings.Contains(name, "_") && !strings.Contains(name, "/") {
		env = append(env, "LANG="+name+".UTF-8")
	}
	if preferred := os.Getenv("LANGUAGE"); preferred != "" {
		env = append(env, "LANGUAGE="+preferred)
	}
	return env
}

// timeZone returns a name such as Europe/Paris, or a rule such as EST5EDT. It is empty for UTC.
func timeZone() string {
	zone, set := os.LookupEnv("TZ")
	if zone = strings.TrimPrefix(zone, ":"); !set {
		zone = "/etc/localtime"
	}
	if filepath.IsAbs(zone) {
		target, err := os.Readlink(zone)
		if err != nil {
			target = zone
		}
		if _, zone, _ = strings.Cut(target, "zoneinfo/"); zone == "" { // it is a copy
			text, _ := os.ReadFile("/etc/timezone")
			zone = strings.TrimSpace(string(text))
		}
	}
	if path.Base(zone) == "UTC" {
		return ""
	}
	return zone
}

// zoneFiles gives the zone to services too, which do not get the variable, and to an OCI image, which may know none.
func zoneFiles(env []string, base image.Image) (files []wire.File) {
	zone, ok := strings.CutPrefix(env[0], "TZ=")
	if !ok || !filepath.IsLocal(zone) || base.ID == "" {
		return nil
	}
	data, err := os.ReadFile(path.Join(zones, zone))
	if err != nil {
		return nil
	} else if base.Digest != "" {
		files = append(files, wire.File{Path: path.Join(zones, zone), Data: data})
	}
	return append(files, wire.File{Path: "/etc/localtime", Link: path.Join(zones, zone)})
}
