package receipt

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/printable"
)

// Summary returns the few lines to show when a sandbox stops, each safe for a
// terminal. It returns none for a sandbox that touched nothing.
func (r *Report) Summary() []string {
	var did, reached, refused, flags, waiting, waitingInGit []string
	if len(r.Read) > 0 {
		did = append(did, "read "+Count(len(r.Read), "file"))
	}
	live := slices.DeleteFunc(slices.Concat(r.Changed, r.Borrowed), func(c Change) bool {
		if c.Held && c.InGit() {
			waitingInGit = append(waitingInGit, c.Path)
		} else if c.Held {
			waiting = append(waiting, c.Path)
		}
		return c.Held || c.Undone
	})
	if len(live) > 0 {
		did = append(did, "changed "+DescribeChanges(live))
	}
	for _, h := range r.Network {
		if h.Allowed {
			reached = append(reached, h.Host)
		} else if !h.Quiet && !r.allowedLater(h) {
			refused = append(refused, h.Address())
			if h.Remedy != "" {
				flags = append(flags, "--allow "+printable.Word(h.Remedy))
			}
		}
	}
	if reached = slices.Compact(reached); len(reached) > 0 {
		did = append(did, "reached "+Count(len(reached), "host"))
	}
	if len(r.Packages) > 0 {
		did = append(did, "fetched "+Count(len(r.Packages), "package"))
	}
	var calls int64
	for _, c := range r.Calls {
		calls += c.Count
	}
	if calls > 0 {
		did = append(did, "made "+Count(calls, "MCP call")+" on this computer")
	}
	if r.Usage.Calls > 0 {
		did = append(did, "used "+r.Usage.String())
	}

	var lines []string
	say := func(format string, args ...any) { lines = append(lines, printable.Line(fmt.Sprintf(format, args...))) }
	if len(did) > 0 {
		say("%s in %s", strings.Join(did, ", "), r.Duration())
	}
	if i := slices.IndexFunc(r.Usage.Models, func(m Model) bool { return m.Assumed }); i >= 0 {
		say("%s has no known price, and is counted at its maker's highest; prices.toml can give it one", r.Usage.Models[i].Model)
	}
	if len(r.Hidden) > 0 {
		say("hid %s from the sandbox; --show %s shares it", Some(r.Hidden), printable.Word(r.Hidden[0]))
	}
	if len(r.Dependencies) > 0 {
		say("the sandbox has its own %s, apart from yours; --share-dependencies shares them", Some(r.Dependencies))
	}
	if refused, flags = slices.Compact(refused), slices.Compact(flags); len(flags) > 0 {
		say("refused %s; to allow: %s", Some(refused), strings.Join(flags[:min(len(flags), few)], " "))
	} else if len(refused) > 0 {
		say("refused %s", Some(refused))
	}
	if unreached := r.neverReached(); len(unreached) > 0 {
		say("could not reach %s", Some(unreached))
	}
	if waiting = append(waiting, waitingInGit...); len(waiting) > 0 {
		say("held %s; read with `jetable diff %s`, take with `jetable apply %[2]s`", Some(waiting), r.ID)
	}
	if r.checkout && !r.Review && r.On == "" && slices.ContainsFunc(waiting, Mergeable) {
		say("until then your `git status` differs from a sandbox's, which sees the held files while your folder has the old ones")
	}
	if len(live) > 0 && r.lastTurn > 1 {
		say("`jetable turns %s` lists its %s, `jetable undo %[1]s --turn N` takes back one", r.ID, Count(r.lastTurn, "turn"))
	}
	if len(live) > 0 {
		say("`jetable receipt %s` lists it all, `jetable undo %[1]s` takes the changes back", r.ID)
	} else if len(lines) > 0 {
		say("`jetable receipt %s` lists it all", r.ID)
	}
	return lines
}

// allowedLater reports whether a refused host was then allowed while the sandbox ran.
func (r *Report) allowedLater(refused Host) bool {
	later := func(h Host) bool { return h.Allowed && h.UDP == refused.UDP && h.First.After(refused.First) }
	return refused.Remedy != "" && (hasPort(r.Network, refused, later) || hasPort(r.Unreached, refused, later))
}

// neverReached returns the addresses to which every connection failed.
func (r *Report) neverReached() (addresses []string) {
	for _, failed := range r.Unreached {
		if !hasPort(r.Network, failed, func(h Host) bool { return h.Allowed }) {
			addresses = append(addresses, failed.Address())
		}
	}
	return slices.Compact(addresses)
}

// hasPort reports whether a sorted list has a match with the host and port of like.
func hasPort(hosts []Host, like Host, match func(Host) bool) bool {
	i, _ := slices.BinarySearchFunc(hosts, like, compareHosts)
	for ; i < len(hosts) && compareHosts(hosts[i], like) == 0; i++ {
		if match(hosts[i]) {
			return true
		}
	}
	return false
}

// DescribeChanges counts changes in words, with git's own files apart.
func DescribeChanges(changes []Change) string {
	kinds, inGit := map[Kind]int{}, 0
	for _, c := range changes {
		if c.InGit() {
			inGit++
		} else {
			kinds[c.Kind]++
		}
	}
	if inGit > 0 && len(kinds) == 0 {
		return Count(inGit, "file") + " in .git"
	}
	var parts []string
	for _, kind := range []Kind{Created, Modified, Renamed, Deleted} {
		if kinds[kind] > 0 {
			parts = append(parts, Number(kinds[kind])+" "+string(kind))
		}
	}
	words := Count(len(changes)-inGit, "file")
	if len(parts) > 0 {
		words += " (" + strings.Join(parts, ", ") + ")"
	}
	if inGit > 0 {
		words += " and " + Number(inGit) + " in .git"
	}
	return words
}

// Address returns host and port as one word.
func (h Host) Address() string {
	switch {
	case h.Port == 0:
		return h.Host
	case h.UDP:
		return net.JoinHostPort(h.Host, strconv.Itoa(int(h.Port))) + "/udp"
	}
	return net.JoinHostPort(h.Host, strconv.Itoa(int(h.Port)))
}

// Duration returns how long the sandbox ran, as precisely as is of interest.
func (r *Report) Duration() time.Duration {
	d := time.Duration(r.Seconds * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Second)
}

// String gives the tokens and their cost.
func (u Usage) String() string {
	switch tokens := Count(u.Tokens(), "token"); {
	case u.Priced && u.Assumed:
		return fmt.Sprintf("%s (up to %s)", tokens, Dollars(u.USD))
	case u.Priced:
		return fmt.Sprintf("%s (%s)", tokens, Dollars(u.USD))
	case u.USD > 0:
		return fmt.Sprintf("%s (over %s)", tokens, Dollars(u.USD))
	default:
		return tokens
	}
}

// Dollars writes a cost, with more digits when it is under a cent.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// few is how many names fit in a line.
const few = 3

// Some names the first few, and counts the rest.
func Some(names []string) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:few], ", ") + " and " + Number(len(names)-few) + " more"
}

// Count writes "1 file" or "1,200 files".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number writes n with its thousands apart.
func Number[N int | int64](n N) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Bytes writes a size to about three digits.
func Bytes(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1000, 0
	for ; size >= 999.95; size /= 1000 {
		unit++
	}
	return fmt.Sprintf("%.1f %cB", size, "kMGTPE"[unit])
}
