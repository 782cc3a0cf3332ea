package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Port is one that a firewall leaves open.
type Port struct {
	Number int
	UDP    bool
}

// ParsePort reads "443", "443/tcp" or "51820/udp".
func ParsePort(text string) (Port, error) {
	digits, protocol, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "/")
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || number == 0 || !slices.Contains([]string{"", "tcp", "udp"}, protocol) {
		return Port{}, fmt.Errorf("%.40q is not a port; write one from 1 to 65535, such as 443 or 51820/udp", text)
	}
	return Port{int(number), protocol == "udp"}, nil
}

func (p Port) String() string {
	if p.UDP {
		return strconv.Itoa(p.Number) + "/udp"
	}
	return strconv.Itoa(p.Number)
}

func sortPorts(ports []Port) []Port {
	slices.SortFunc(ports, func(a, b Port) int { return cmp.Or(a.Number-b.Number, strings.Compare(a.String(), b.String())) })
	return slices.Compact(ports)
}

// numbers returns those of one protocol's ports.
func numbers(ports []Port, udp bool) (all []int) {
	for _, port := range ports {
		if port.UDP == udp {
			all = append(all, port.Number)
		}
	}
	return all
}

// list is for people and for nft.
func list[T int | Port](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, ", ")
}
