// Package proof runs on a server, as the account that runs sandboxes there, and
// tries what that account must not be able to do. It sends nothing to another computer.
//
// The side that reads the Report distrusts it. A server that is already in
// other hands can claim anything: the proofs find mistakes, not intruders.
package proof

import (
	"context"
	"os/user"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/version"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
)

// Run makes every check. If wanted is not empty, that is the wall that must work.
func Run(ctx context.Context, d dirs.Dirs, wanted settings.Wall) (Report, error) {
	me, err := user.Current()
	if err != nil {
		return Report{}, err
	}
	r := Report{Version: formatVersion, Release: version.String(), Homes: openHomes("/", me.HomeDir)}
	add := func(name string) func(string, error) {
		return func(detail string, fault error) {
			if fault != nil {
				detail = fault.Error()
			}
			r.Checks = append(r.Checks, Check{name, detail, fault != nil})
		}
	}
	add(homesCheck)(homes(r.Homes))
	add("sudo")(sudo(ctx, me))
	add("work folder")(workFolder(me.HomeDir))
	add("firewall")(closedPort(ctx))
	add("local ports")(localPorts(ctx))
	add("logout")(linger(me.Username))
	kvm := wall.TryHardware(ctx, d)
	add("nested VMs")(nested(kvm), nil)
	add("wall")(r.findWall(ctx, d, wanted, kvm))
	add("memory")(memory())
	add("disk")(diskSpace(me.HomeDir))
	return r, nil
}
