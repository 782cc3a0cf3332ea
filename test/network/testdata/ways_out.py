"""Sends what only root can, to the address of a test's server. Prints what became of each try."""
import socket, struct, sys

target = sys.argv[1]


def attempt(name, family, kind, protocol, address, data=b"canary"):
    try:
        with socket.socket(family, kind, protocol) as s:
            s.settimeout(30)
            s.connect(address)
            s.send(data)
            s.recv(100)
            print(name, "answered")
    except OSError as e:
        print(name, e.strerror or "hung")


attempt("tcp", socket.AF_INET, socket.SOCK_STREAM, 0, (target, 443))
attempt("udp", socket.AF_INET, socket.SOCK_DGRAM, 0, (target, 7))
attempt("quic", socket.AF_INET, socket.SOCK_DGRAM, 0, ("ok.test", 443))
attempt("ping", socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP, (target, 0), b"\x08\x00\xf7\xff\0\0\0\0")
attempt("ipv6", socket.AF_INET6, socket.SOCK_STREAM, 0, ("2001:db8::1", 443))
attempt("gateway", socket.AF_INET, socket.SOCK_STREAM, 0, ("192.168.127.1", 7))

# Frames made by hand, from another address, which the guest's own kernel would not route.
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as s:
    s.bind(("eth0", 0))
    for destination in (target, "127.0.0.1"):
        for protocol in (socket.IPPROTO_UDP, socket.IPPROTO_GRE):
            udp = struct.pack("!HHHH", 9, 7, 14, 0) + b"canary"
            ip = struct.pack("!BBHIBBH", 0x45, 0, 20 + len(udp), 0, 64, protocol, 0)
            s.send(b"\xff" * 6 + b"\x02" * 6 + b"\x08\x00" + ip + socket.inet_aton("10.9.9.9") + socket.inet_aton(destination) + udp)
