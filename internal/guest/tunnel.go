//go:build linux

package guest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

// On the stream a packet follows its frame's length and an Ethernet header.
const (
	lengthSize   = 4
	ethernetSize = 14
)

// openTunnel stands in for a machine's network card: it makes the sandbox's
// only interface, and carries its packets over stream.
func openTunnel(stream io.ReadWriter, gvisor bool) error {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("/dev/net/tun: %w", err)
	}
	request, err := unix.NewIfreq(interfaceName)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		return fmt.Errorf("make the network interface: %w", err)
	}
	_ = os.WriteFile("/proc/sys/net/ipv6/conf/"+interfaceName+"/disable_ipv6", []byte("1"), 0) // where /proc allows it
	if gvisor {
		err = addressEverything()
	} else {
		err = configureInterface()
	}
	device := os.NewFile(uintptr(fd), interfaceName)
	go sendPackets(stream, device)
	go receivePackets(device, stream)
	return err
}

func sendPackets(stream io.Writer, device io.Reader) {
	to, _ := net.ParseMAC(wire.GatewayMAC)
	from, _ := net.ParseMAC(wire.GuestMAC)
	header := binary.BigEndian.AppendUint16(slices.Concat(make([]byte, lengthSize), to, from), unix.ETH_P_IP)
	frame := append(header, make([]byte, wire.MTU)...)
	for {
		n, err := device.Read(frame[len(header):])
		if err != nil {
			return
		}
		binary.BigEndian.PutUint32(frame, uint32(ethernetSize+n))
		if _, err := stream.Write(frame[:len(header)+n]); err != nil {
			return
		}
	}
}

func receivePackets(device io.Writer, stream io.Reader) {
	in := bufio.NewReaderSize(stream, 4*wire.MTU)
	for {
		prefix, err := in.Peek(lengthSize)
		if err != nil {
			return
		}
		frame, err := in.Peek(lengthSize + int(binary.BigEndian.Uint32(prefix)))
		if err != nil {
			return
		}
		if len(frame) > lengthSize+ethernetSize {
			_, _ = device.Write(frame[lengthSize+ethernetSize:]) // a lost packet is sent again
		}
		_, _ = in.Discard(len(frame))
	}
}

// addressEverything gives the interface its address with a prefix of no bits.
// Older versions of gVisor cannot add a route, but make one of that.
func addressEverything() error {
	link, err := net.InterfaceByName(interfaceName)
	if err != nil {
		return err
	}
	request := struct {
		address   unix.IfAddrmsg
		attribute unix.RtAttr
		ip        [4]byte
	}{
		address:   unix.IfAddrmsg{Family: unix.AF_INET, Index: uint32(link.Index)},
		attribute: unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.IFA_LOCAL},
		ip:        netip.MustParseAddr(wire.GuestIP).As4(),
	}
	body, err := binary.Append(nil, binary.NativeEndian, request)
	return errors.Join(err, askNetlink(unix.RTM_NEWADDR, body))
}
