package hostmem

import (
	"strings"
	"testing"
	"testing/fstest"
)

const gib = 1 << 30

func TestLinuxAccounts(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  Memory
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"}, Memory{8 * gib, 5 * gib}},
		"a limit above": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n",
			"sys/fs/cgroup/a/memory.max": "2147483648\n", "sys/fs/cgroup/a/memory.stat": "anon_thp 5\nanon 1073741824\nfile 999999999\n",
		}, Memory{2 * gib, gib}},
		"an old container": {map[string]string{
			"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/1\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "1073741824\n",
		}, Memory{gib, gib}},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 8388608 kB\nMemFree: 1 kB\nMemAvailable:   4194304 kB\nSwapFree: 1048576 kB\n")}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := fromFiles(root); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		host         Memory
		size, loaded int64
		says         string
	}{
		{Memory{}, 64 * gib, 0, ""},
		{Memory{8 * gib, gib}, 4 * gib, 0, ""},
		{Memory{2 * gib, gib}, 4 * gib, 0, "--memory 1536M"},
		{Memory{8 * gib, 100 * mib}, gib, 0, "100 MiB are free"},
		{Memory{8 * gib, gib}, 4 * gib, 2 * gib, "needs 2304 MiB"},
	} {
		if err := c.host.Check(c.size, c.loaded); (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
