# Keeps the hardening. It comes over a new connection, which shows that the admin can still get in, and become root.

lock
[ -d $state/trial ] || die "the time ran out; give a longer --rollback-after"
mv $state/trial $state/trial~
sync
rm -r $state/trial~
systemctl -q stop jetable-rollback.timer || :

put $updates_conf <<END
APT::Periodic::Update-Package-Lists "1";
APT::Periodic::Unattended-Upgrade "1";
END
systemctl -q is-active apt-daily-upgrade.timer || echo "@idle"
