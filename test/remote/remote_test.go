//go:build linux && slow

package remote

import (
	_ "embed" // for reach.sh
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// TestAServerFromBareToRemoved is one story, since every step is slow by emulation.
// The account is "worker": the machine that plays the server has an "agent" of its own.
func TestAServerFromBareToRemoved(t *testing.T) {
	r := rent(t)
	r.tinyImage()
	before := r.root(inventory)
	r.run("a dry run changes nothing", func(r rig) {
		r.want(r.Run("remote", "setup", "vps", "admin@my-server", "-F", r.Home+"/.ssh/config", "--account", "worker", "--harden", "--dry-run"),
			0, "install nftables\n", "make the account worker", " laptop\n", "refuse root")
		r.same(r.root(inventory), before)
		r.same(r.Must("remote", "ls", "--json"), "[]")
	})
	r.run("setup, with hardening that the server takes back", rig.setUpAndLoseTheLink)
	r.run("hardening", rig.harden)
	r.run("a reboot", rig.reboot)
	t.Run("a job", func(t *testing.T) { r.reporting(t).job() })
	r.run("doctor finds faults", rig.faults)
	r.run("rm --forget does not reach the server", func(r rig) {
		record := r.Dirs().Config + "/remotes/vps.json"
		stored := r.Read(record)
		r.through("touch ~/dialled").Must("remote", "rm", "vps", "--forget")
		r.same(r.Must("remote", "ls", "--json")+r.Host("compgen -G ~/dialled || :"), "[]")
		r.Write(record, stored)
	})
	r.run("rm", func(r rig) {
		r.want(r.admin("remote", "rm", "vps"), 0, "the account worker", "the hardening")
		r.same(r.root(inventory), before)
		r.want(r.ssh("root@my-server", "true"), 0)
		r.same(r.Must("remote", "ls", "--json"), "[]")
	})
}

// inventory lists what a setup could have changed.
const inventory = `export LC_ALL=C
find /etc /usr/local /home /var/lib/systemd/linger /var/lib/jetable-remote ! -path '/etc/*-' ! -name '.sudo_*' ! -name linger 2>/dev/null | sort
cat /etc/{passwd,group,subuid,subgid}; grep -c '^Package:' /var/lib/dpkg/status`

func (r rig) same(got, want string) {
	r.t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	only := func(a, b []string) []string {
		return slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(b, line) })
	}
	if extra, missing := only(gotLines, wantLines), only(wantLines, gotLines); len(extra)+len(missing) > 0 {
		r.t.Errorf("unwanted: %q\nmissing: %q", extra, missing)
	}
}

// setUpAndLoseTheLink has the laptop's link fail for good at the login that is to confirm the hardening.
func (r rig) setUpAndLoseTheLink() {
	r = r.through(`case "$*" in *PreferredAuthentications*) touch ~/cut ;; *' -O exit '*) exec "$ssh" "$@" ;; esac
		test -e ~/cut && exit 255
		exec "$ssh" "$@"`)
	r.want(r.admin("remote", "setup", "vps", "admin@my-server", "-F", r.Home+"/.ssh/config", "-o", "Compression=no",
		"--account", "worker", "--send-image", "default", "--harden", "--rollback-after", "5s"),
		125, "chmod o-rwx /home/admin", "ok    homes", "ok    wall          gvisor", "a new login failed", "undoes the hardening by itself")
	box.Await(r.t, "the rollback", func() bool {
		return r.root("for i in {1..30}; do test -e /var/lib/jetable-remote/trial || exit 0; sleep 1; done; echo waiting") == ""
	})
	r.want(r.ssh("root@my-server", "nft list tables; stat -c %a /home/admin"), 0, "table inet jetable\n750\n")
	r.want(r.Run("remote", "ls"), 0, "vps   admin@my-server  worker   gvisor  no")
}

func (r rig) harden() {
	r.Host(`ssh-keygen -q -t ed25519 -N '' -C desktop -f ~/.ssh/other; cat ~/.ssh/{id,other}.pub >~/keys`)
	result := r.admin("remote", "setup", "vps", "--harden", "--open", "9000", "--rollback-after", "10m", "--allow-port", "3128", "--key", r.Home+"/keys")
	r.want(result, 0, "keep the account worker", "the hardening stays", "vps is ready")
	if strings.Contains(result.Stderr, "installing") || strings.Contains(result.Stderr, "sending") {
		r.t.Errorf("a second setup did the first one's work again: %v", result)
	}
	r.want(r.Run("remote", "ls"), 0, "gvisor  yes")
	r.same(r.root("apt-config dump APT::Periodic::Unattended-Upgrade; awk '{print $NF}' /home/worker/.ssh/authorized_keys"),
		`APT::Periodic::Unattended-Upgrade "1";`+"\nlaptop\ndesktop")
}

//go:embed testdata/reach.sh
var reach string

// reboot also cuts short a trial of settings that would lock everyone out.
func (r rig) reboot() {
	boot := r.root(`cd /var/lib/jetable-remote; conf=/etc/ssh/sshd_config.d/00-jetable.conf
		mkdir trial; cp inbound.nft $conf trial; echo 'PubkeyAuthentication no' >$conf; sync; cat /proc/sys/kernel/random/boot_id`)
	r.provider.Must("stop", "--force", "server")
	r.provider.Must("start", "server")
	if r.root("systemctl is-system-running --wait >&2 || :; cat /proc/sys/kernel/random/boot_id") == boot {
		r.t.Fatal("the server did not boot")
	}
	r.want(r.Run("doctor", "--on", "vps"), 0, "over IPv4 and IPv6, and to subordinate ids", "nested VMs    no", "memory        1.9 GiB", "GiB free in /home/worker")
	r.want(r.ssh("root@my-server", "true"), 255, "Permission denied (publickey).")

	r.root("systemctl start nftables.service") // it empties the rule set
	r.same(r.root(reach), `admin 192.0.2.2/25
admin 2001:db8::2/25
admin 127.0.0.1/9000
admin 192.0.2.1/9003
worker 192.0.2.2/443
worker 192.0.2.2/3128
worker 2001:db8::2/443
worker 127.0.0.1/9002
subordinate 192.0.2.2/443
subordinate 2001:db8::2/443
other 192.0.2.1/9000
other 2001:db8::1/9000`)
}

func (r rig) faults() {
	r.root(`chmod 711 /home/admin; chmod 755 /home/worker/work; nft delete table inet jetable; echo 'worker ALL=NOPASSWD: ALL' >/etc/sudoers.d/worker`)
	r.want(r.Run("doctor", "--on", "vps"), 125, "sudo chmod o-rwx /home/admin", "FAIL  sudo", "FAIL  work folder", "FAIL  firewall", "FAIL  local ports")
	r.want(r.Run("run", "--on", "vps", "--", "true"), 125, "firewall of the account worker is not loaded")
	r.root("rm /etc/sudoers.d/worker")
}
