package wire

// The guest's one network link. Every sandbox has the same addresses, so the
// link is configured before the template is saved. On the stream, each Ethernet
// frame follows its length as a big-endian uint32.
const (
	GuestIP    = "192.168.127.2"
	GuestMAC   = "5a:94:ef:e4:0c:02"
	GatewayIP  = "192.168.127.1" // also the name server
	GatewayMAC = "5a:94:ef:e4:0c:01"
	PrefixLen  = 24

	// MTU is large because a guest pays per frame, above all when it is emulated.
	MTU = 65520

	// Domain may follow the name of a sandbox on a private network.
	Domain = "jetable.internal"

	// HostName is where the guest finds the host's granted loopback ports.
	HostName = "host.jetable.internal"
)
