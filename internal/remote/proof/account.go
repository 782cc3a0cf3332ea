package proof

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/printable"
)

// again is the remedy for what setup makes.
const again = "run `jetable remote setup` for this server again"

// openHomes returns the homes of root and of people, beneath root, that can be
// entered. One that cannot be listed still gives up the files whose names are known.
func openHomes(root, own string) (open []string) {
	homes, _ := filepath.Glob(filepath.Join(root, "home/[^.]*"))
	passwd, _ := os.ReadFile(filepath.Join(root, "etc/passwd"))
	owned := map[string]bool{}
	for line := range strings.Lines(string(passwd)) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && filepath.IsAbs(fields[5]) && fields[5] != "/" {
			if uid, err := strconv.Atoi(fields[2]); err == nil && (uid == 0 || uid >= 1000 && uid < 60000) {
				home := filepath.Join(root, fields[5])
				// The mend follows a link, so one counts only if it leads to a folder of that user's.
				var st unix.Stat_t
				homes, owned[home] = append(homes, home), owned[home] || unix.Stat(home, &st) == nil && int(st.Uid) == uid && st.Mode&unix.S_IFMT == unix.S_IFDIR
			}
		}
	}
	slices.Sort(homes)
	for _, home := range slices.Compact(homes) {
		if info, err := os.Lstat(home); err != nil || !info.IsDir() && !owned[home] || home == own {
			continue
		}
		if unix.Access(home, unix.X_OK) == nil || unix.Access(home, unix.R_OK) == nil {
			open = append(open, home)
		}
	}
	return open
}

func homes(open []string) (string, error) {
	if len(open) > 0 {
		return "", fmt.Errorf("the account can enter other homes; on the server, run `sudo chmod o-rwx %s`", printable.Words(open))
	}
	return "the account cannot enter any other", nil
}

// sudo also looks at the groups, since docker's and others are as good as root.
func sudo(ctx context.Context, me *user.User) (string, error) {
	if me.Uid == "0" {
		return "", errors.New("the account is root")
	}
	if exec.CommandContext(ctx, "sudo", "-n", "true").Run() == nil {
		return "", fmt.Errorf("the account can use sudo; `sudo -l -U %s` on the server shows the rule to remove", me.Username)
	}
	if listed, err := exec.CommandContext(ctx, "sudo", "-n", "-l").Output(); err == nil && strings.Contains(string(listed), "NOPASSWD") {
		return "", fmt.Errorf("the account can use sudo for some commands; `sudo -l -U %s` on the server shows the rule to remove", me.Username)
	}
	ids, err := os.Getgroups()
	for _, id := range ids {
		name := strconv.Itoa(id)
		if name == me.Gid {
			continue
		}
		if group, err := user.LookupGroupId(name); err == nil {
			name = group.Name
		}
		if name != "kvm" {
			return "", fmt.Errorf("the account is in the group %s; on the server, run `sudo gpasswd -d %s %[1]s`", name, me.Username)
		}
	}
	return "refused, and no group gives other rights", err
}

func workFolder(home string) (string, error) {
	work := filepath.Join(home, "work")
	for _, dir := range []string{home, work} {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
			return "", fmt.Errorf("%s is missing, or open to others; %s", dir, again)
		}
	}
	return work + " is the account's alone", nil
}

func linger(name string) (string, error) {
	if _, err := os.Stat("/var/lib/systemd/linger/" + name); err != nil {
		return "", errors.New("the account's processes may end with its last session; " + again)
	}
	return "the account's processes go on", nil
}
