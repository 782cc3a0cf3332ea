//go:build linux

package guest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

const interfaceName = "eth0"

// configureNetwork does without `ip`, which an image may lack.
func configureNetwork() error {
	// The gateway has no IPv6, and without an address programs do not wait for it.
	err := await(func() error {
		return os.WriteFile("/proc/sys/net/ipv6/conf/"+interfaceName+"/disable_ipv6", []byte("1"), 0)
	})
	if err != nil {
		return err
	}
	return configureInterface()
}

func configureInterface() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	set := func(name string, request uint, fill func(*unix.Ifreq)) error {
		ifreq, err := unix.NewIfreq(name)
		if err != nil {
			return err
		}
		fill(ifreq)
		return unix.IoctlIfreq(fd, request, ifreq)
	}
	address := func(ip []byte) func(*unix.Ifreq) { return func(r *unix.Ifreq) { _ = r.SetInet4Addr(ip) } }
	up := func(r *unix.Ifreq) { r.SetUint16(unix.IFF_UP | unix.IFF_RUNNING) }
	err = errors.Join(
		set("lo", unix.SIOCSIFFLAGS, up),
		set(interfaceName, unix.SIOCSIFMTU, func(r *unix.Ifreq) { r.SetUint32(wire.MTU) }),
		set(interfaceName, unix.SIOCSIFADDR, address(netip.MustParseAddr(wire.GuestIP).AsSlice())),
		set(interfaceName, unix.SIOCSIFNETMASK, address(net.CIDRMask(wire.PrefixLen, 32))),
		set(interfaceName, unix.SIOCSIFFLAGS, up),
	)
	if err == nil {
		err = addDefaultRoute()
	}
	if err != nil {
		return fmt.Errorf("configure the network: %w", err)
	}
	return nil
}

func addDefaultRoute() error {
	request := struct {
		route     unix.RtMsg
		attribute unix.RtAttr
		gateway   [4]byte
	}{
		route: unix.RtMsg{Family: unix.AF_INET, Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_BOOT,
			Scope: unix.RT_SCOPE_UNIVERSE, Type: unix.RTN_UNICAST},
		attribute: unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_GATEWAY},
		gateway:   netip.MustParseAddr(wire.GatewayIP).As4(),
	}
	body, err := binary.Append(nil, binary.NativeEndian, request)
	return errors.Join(err, askNetlink(unix.RTM_NEWROUTE, body))
}

// askNetlink has the kernel add what body describes.
func askNetlink(kind uint16, body []byte) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	const flags = unix.NLM_F_REQUEST | unix.NLM_F_ACK | unix.NLM_F_CREATE | unix.NLM_F_REPLACE
	header, err := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: kind, Flags: flags})
	if err != nil {
		return err
	}
	if err := unix.Sendto(fd, append(header, body...), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	answer := make([]byte, 256)
	if _, _, err := unix.Recvfrom(fd, answer, 0); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}
