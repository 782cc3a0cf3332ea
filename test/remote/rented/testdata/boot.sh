# The server's firmware: the first process of its namespaces, which becomes systemd.
ip link set lo up
ip address add "$ADDRESS/24" dev eth0
ip link set eth0 up
ip route add default via "${ADDRESS%.*}.1"

mount --make-rprivate /
mount --rbind "$ROOT" "$ROOT"
cd "$ROOT"
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755,size=$((KIB / 10))k run run
mount -t tmpfs -o size=$((KIB / 2))k tmp tmp # as Debian 13 has it
mkdir -p dev/pts dev/shm run/rented/proc
mount -t tmpfs -o size=$((KIB / 2))k shm dev/shm
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
ln -sfn pts/ptmx dev/ptmx

# Programs are told of the memory that the control group allows. A sandbox may mount a /proc only while a whole one is in sight.
mount -t proc proc run/rented/proc
printf 'MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n' "$KIB" $((KIB * 9 / 10)) $((KIB * 9 / 10)) >run/rented/meminfo
mount --bind run/rented/meminfo proc/meminfo

echo server >etc/hostname
rm -f etc/resolv.conf
echo "nameserver $RESOLVER" >etc/resolv.conf
printf '127.0.0.1 localhost server\n' >etc/hosts
pivot_root . mnt
umount -l /mnt
exec env -i container=jetable-test /sbin/init </dev/null >/dev/null 2>&1
