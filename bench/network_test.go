//go:build linux

package bench

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

// mebibytes answers /N with N MiB.
func mebibytes(w http.ResponseWriter, r *http.Request) {
	count, _ := strconv.Atoi(r.URL.Path[1:])
	w.Header().Set("Content-Length", strconv.Itoa(count<<20))
	block := make([]byte, 1<<20)
	for i := range block {
		block[i] = byte(i * i >> 5)
	}
	for range count {
		_, _ = w.Write(block)
	}
}

// downloading starts a sandbox that may reach ok.test, and has a secret for api.test.
func downloading(t *testing.B) (*box.Box, *internet.Internet, *box.Sandbox) {
	b, n := box.New(t), internet.InNamespace(t, filepath.Dir(box.Roots()))
	n.Site("ok.test", http.HandlerFunc(mebibytes))
	n.Site("api.test", http.HandlerFunc(mebibytes))
	b.Env = append(b.Env, "TOKEN=dummy-0123456789abcdef")
	return b, n, b.Start("--allow", "ok.test", "--secret", "TOKEN@api.test")
}

func BenchmarkDownload(t *testing.B) {
	_, n, s := downloading(t)
	peer := bootBare(t, func(c *qemu.Config) {
		c.Extra = []string{"-netdev", "user,id=peer", "-device", "virtio-net-device,netdev=peer,mac=52:54:00:00:00:09"}
	})
	peer.Must(fmt.Sprintf(`link=$(basename $(dirname $(grep -l 52:54:00:00:00:09 /sys/class/net/*/address)))
		sudo ip addr add 10.0.2.15/24 dev $link; sudo ip link set $link up; sudo ip route add %s via 10.0.2.2
		printf '%s ok.test\n%s api.test\n' | sudo tee -a /etc/hosts`, box.Net, n.Addr("ok.test"), n.Addr("api.test")))

	for _, c := range []struct {
		what, url string
		target    float64
	}{
		{"download over HTTP", "http://ok.test/512", 1},
		{"download over TLS", "https://ok.test/64", 1},
		{"download through opened TLS", "https://api.test/64", 0.8},
	} {
		const rounds = 9
		var rates [2][]float64
		for range rounds {
			for i, run := range []func(string) string{s.Must, peer.Must} {
				rate, err := strconv.ParseFloat(run(`curl -sSfk -o /dev/null -w '%{speed_download}' `+c.url), 64)
				if err != nil {
					t.Fatal(err)
				}
				rates[i] = append(rates[i], rate/1e6)
				slices.Sort(rates[i])
			}
		}
		figure{what: c.what, unit: "MB/s", ours: rates[0][rounds/2], peer: "-netdev user", theirs: rates[1][rounds/2], atLeast: c.target}.print()
	}
}

func BenchmarkDownloadMemory(t *testing.B) {
	b, _, s := downloading(t)
	peakAfter := func(size int) float64 {
		s.Must(fmt.Sprintf(`curl -sSf -o /dev/null http://api.test/%d`, size))
		kib, _ := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindStringSubmatch(b.Read(fmt.Sprintf("/proc/%d/status", s.Supervisor)))[1], 64)
		return kib / 1024
	}
	before := peakAfter(256)
	figure{what: "the supervisor's peak memory after 2 GiB", unit: "MiB", ours: peakAfter(2048), peer: "that after 256 MiB", theirs: before, atMost: 1.2}.print()
}
