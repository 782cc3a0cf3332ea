//go:build linux && platforms

package platforms

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// offered lists what a guest must not have of a real processor.
const offered = `grep -ow -e svm -e vmx -e perfctr_core -e arch_perfmon /proc/cpuinfo | sort -u
	sudo modprobe -q kvm_amd || :; ls /dev/kvm /sys/bus/event_source/devices/{cpu,armv8*} -d 2>/dev/null || :`

func TestKVM(t *testing.T) {
	c := newComputer(t).withKVM()
	box.Holds(t, c.root(offered), "svm", "/dev/kvm") // an emulated guest keeps these

	box.Holds(t, c.user("jetable doctor --self-test"), "ok    speed         hardware virtualisation (kvm)", "ok    restore", "self-test passed", "accelerator kvm")
	r := c.try("jetable run --offline -- bash -ec 'grep -o kvm-clock /sys/devices/system/clocksource/*/available*; " + offered + "'")
	if r.Status != 0 || r.Stdout != "kvm-clock\n" || r.Stderr != "" {
		t.Error(r)
	}

	// An earlier release gave the guest the whole processor.
	c.root(`printf '#!/bin/bash\nexec /usr/bin/${0##*/} "${@/#host,*/host}"' >/usr/local/bin/qemu-system-x86_64; chmod +x /usr/local/bin/*`)
	box.Equal(t, c.user(`jetable run --offline -d --keep --name old -- sleep infinity
		jetable exec old -- sh -c 'grep -owm1 svm /proc/cpuinfo | tee /dev/shm/note'; jetable stop --save old`), "old\nsvm")
	c.root("rm /usr/local/bin/qemu-system-x86_64")
	box.Equal(t, c.user("jetable start old 2>&1 >/dev/null; jetable exec old -- cat /dev/shm/note"), "svm")
}
