# Runs as root in a new image, after its packages are installed.

# Nothing is to wake an idle machine, or to wait for hardware that it lacks.
systemctl mask \
	apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service \
	fstrim.timer systemd-tmpfiles-clean.timer getty.target console-getty.service serial-getty@.service \
	systemd-udevd.service systemd-udevd-control.socket systemd-udevd-kernel.socket systemd-udev-trigger.service \
	systemd-firstboot.service systemd-random-seed.service systemd-machine-id-commit.service systemd-pstore.service \
	ldconfig.service systemd-hwdb-update.service systemd-journal-catalog-update.service tmp.mount
systemctl set-default multi-user.target
mkdir -p /etc/systemd/journald.conf.d /etc/systemd/system/systemd-journald.service.d /etc/systemd/system/systemd-logind.service.d
printf '[Journal]\nStorage=volatile\nRuntimeMaxUse=32M\n' >/etc/systemd/journald.conf.d/jetable.conf
for service in journald logind; do
	printf '[Service]\nWatchdogSec=0\n' >"/etc/systemd/system/systemd-$service.service.d/jetable.conf"
done

# The user's ids must be free for any host user, and nothing of the building host stays.
: >/etc/machine-id
rm -f /etc/resolv.conf /etc/hostname /var/lib/dbus/machine-id /etc/ssh/ssh_host_*

# The user may use Docker as soon as it is installed. If it is here already, its socket starts it at first use.
groupadd --system --force docker
sed -i 's/^docker:.*:$/&agent/' /etc/group
if command -v dockerd >/dev/null; then
	systemctl disable docker.service containerd.service
	systemctl enable docker.socket
fi

# sshd starts at its first connection too, and makes its host key then: one made earlier would be every sandbox's.
if [ -x /usr/sbin/sshd ]; then
	systemctl disable ssh.service
	systemctl enable ssh.socket
	mkdir -p /etc/systemd/system/ssh.service.d
	cat >/etc/systemd/system/ssh.service.d/jetable.conf <<-'END'
		[Service]
		ExecStartPre=
		ExecStartPre=/bin/sh -c 'cd /etc/ssh; test -e ssh_host_ed25519_key || ssh-keygen -q -t ed25519 -N "" -f ssh_host_ed25519_key'
		ExecStartPre=/usr/sbin/sshd -t
	END
fi

# Folders of the share belong to the user, and root works there too.
printf '[safe]\n\tdirectory = *\n[core]\n\tcheckStat = minimal\n[init]\n\tdefaultBranch = main\n' >>/etc/gitconfig
printf '[global]\nbreak-system-packages = true\n' >/etc/pip.conf

# The host reads these to know what the package presets allow.
mkdir -p /var/lib/jetable
cd /var/lib/jetable
cat /etc/apt/sources.list /etc/apt/sources.list.d/* 2>/dev/null | grep -oE 'https?://[^ ]+' | sort -u >mirrors.apt
touch mirrors.npm mirrors.pip
! command -v npm >/dev/null || HOME=/nonexistent npm config get registry >mirrors.npm
! command -v pip3 >/dev/null || python3 -c 'from pip._internal.models.index import PyPI as p; print(p.simple_url); print("https://" + p.file_storage_domain)' >mirrors.pip
