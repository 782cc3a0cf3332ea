package pathrule

import (
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/gitfile"
)

// routes judges one change to a repository's config.
type routes struct {
	*repository
	// have is the host's config, want the guest's, and elsewhere the user's other files.
	have, want, elsewhere map[setting][]string
	// remotes are the user's, and usual is the one that git takes for a branch that names none.
	remotes []string
	usual   string
	// present returns the branches that there are now.
	present func() map[string]bool
}

func (r *routes) findRemotes() {
	for _, values := range []map[setting][]string{r.have, r.elsewhere} {
		for name := range values {
			if name.section == "remote" && name.key == "url" && !slices.Contains(r.remotes, name.subsection) {
				r.remotes = append(r.remotes, name.subsection)
			}
		}
	}
	if slices.Contains(r.remotes, "origin") {
		r.usual = "origin"
	} else if len(r.remotes) == 1 {
		r.usual = r.remotes[0]
	}
}

// allow reports whether a setting may become the guest's.
func (r *routes) allow(name setting) bool {
	switch {
	case name.section == "push":
		return false
	case name.section == "branch" && name.key != "rebase":
		return r.allowUpstream(name.subsection)
	case name.section != "remote":
		return true
	case name.key == "fetch":
		// It may fetch more or fewer branches, each under its own name.
		return slices.Contains(r.remotes, name.subsection) && len(r.want[name]) > 0 &&
			!slices.ContainsFunc(slices.Concat(r.have[name], r.want[name]), func(refspec string) bool {
				from, to, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":")
				branch, ok := strings.CutPrefix(from, gitfile.Branches)
				return !ok || to != "refs/remotes/"+name.subsection+"/"+branch
			})
	}
	return name.key != "url" && slices.Contains(r.remotes, name.subsection)
}

// isGuests reports whether the guest made a branch, and nobody else has given it an upstream.
func (r *routes) isGuests(branch string) bool {
	have := upstreamOf(r.have, branch)
	return r.branches != nil && !r.branches[folded(branch)] && (have.equal(upstream{}) || have.equal(r.upstreams[branch]))
}

func (r *routes) allowUpstream(branch string) bool {
	have, want := upstreamOf(r.have, branch), upstreamOf(r.want, branch)
	switch own := gitfile.Branches + branch; {
	case !upstreamOf(r.elsewhere, branch).equal(upstream{}):
		return false
	case r.isGuests(branch):
		return only(want.remote, append(r.remotes, ".")...)
	case want.equal(upstream{}):
		// The branch was deleted. Should it come back, it pushes to the same remote.
		return only(have.remote, r.usual, ".") && r.present() != nil && !r.present()[folded(branch)]
	default:
		// This only spells out where a branch with no upstream goes.
		return only(slices.Concat(have.remote, want.remote), r.usual) && only(slices.Concat(have.merge, want.merge), own) &&
			len(want.remote) >= len(have.remote) && len(want.merge) >= len(have.merge)
	}
}
