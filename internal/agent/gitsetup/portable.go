package gitsetup

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// namesFile lists the settings whose file comes along.
var namesFile = strings.Fields(`core.excludesfile core.attributesfile commit.template diff.orderfile mailmap.file blame.ignorerevsfile`)

// wanted lists the settings that come along, by section or by name. It is no list of what is
// dangerous, because any tool may keep its token in a section of its own.
var wanted = strings.Fields(`
	add advice alias am apply author blame branch checkout clean clone color column commit committer diff
	feature fetch filter gc grep i18n index log mailmap merge notes pack pretty protocol pull push rebase repack rerere revert
	stash status submodule tag transfer url versionsort worktree
	user.name user.email user.useconfigonly init.defaultbranch init.defaultobjectformat init.defaultrefformat
	core.abbrev core.autocrlf core.bigfilethreshold core.checkroundtripencoding core.commentchar core.commentstring core.commitgraph
	core.compression core.eol core.filemode core.ignorecase core.logallrefupdates core.loosecompression core.multipackindex
	core.notesref core.precomposeunicode core.protecthfs core.protectntfs core.quotepath core.safecrlf core.sharedrepository
	core.splitindex core.symlinks core.trustctime core.untrackedcache core.usereplacerefs core.warnambiguousrefs core.whitespace
	format.pretty format.signoff format.subjectprefix format.numbered format.thread format.coverletter format.useautobase format.notes
	remote.pushdefault remote.*.fetch remote.*.push remote.*.prune remote.*.prunetags remote.*.tagopt remote.*.followremotehead
	receive.denycurrentbranch receive.denydeletes receive.denynonfastforwards receive.fsckobjects maintenance.auto help.autocorrect
	trailer.separators trailer.where trailer.ifexists trailer.ifmissing trailer.*.key trailer.*.where trailer.*.ifexists trailer.*.ifmissing
	lfs.fetchinclude lfs.fetchexclude lfs.concurrenttransfers lfs.locksverify lfs.*.locksverify lfs.allowincompletepush lfs.skipdownloaderrors`)

// unwanted lists those of the wanted sections that need a program or a key of the host's.
// A merge driver's name would be an error without its command.
var unwanted = strings.Fields(`
	commit.gpgsign tag.gpgsign tag.forcesignannotated push.gpgsign log.showsignature merge.verifysignatures gc.recentobjectshook
	diff.external diff.tool diff.guitool diff.*.command diff.*.textconv merge.tool merge.guitool merge.*.name merge.*.recursive`)

// everywhere lists the programs that an alias or a merge driver can count on in any image.
var everywhere = strings.Fields(`git git-lfs true false cat cp touch exit :`)

// portable returns a setting as the guest is to have it, if it is to.
func portable(s setting, ssh bool) (setting, bool) {
	name := s.name()
	if !slices.Contains(wanted, name) && !slices.Contains(wanted, s.section) || slices.Contains(unwanted, name) || !wellFormed(s) {
		return s, false
	}
	program, _, _ := strings.Cut(strings.TrimLeft(s.value, "! \t"), " ")
	switch {
	case s.section == "user" || s.section == "author" || s.section == "committer":
		return s, true
	case s.section == "filter" && s.key != "required":
		// Without its filter git would store other content in silence. With it, git says that the program is missing.
		if holdsCredential(s.value) || passwordFlag().MatchString(s.value) {
			s.value = "echo 'jetable left out this filter, whose command may hold a password' >&2; false"
		} else if bare := strings.Trim(program, `"'`); path.IsAbs(bare) && strings.Count(program, `"`)%2+strings.Count(program, `'`)%2 == 0 {
			s.value = strings.Replace(s.value, program, path.Base(bare), 1) // the image has it elsewhere, if at all
		}
		return s, true
	case holdsCredential(s.subsection) || holdsCredential(s.value):
		return s, false
	case name == "merge.*.driver" || s.section == "alias" && strings.HasPrefix(s.value, "!"):
		return s, slices.Contains(everywhere, program)
	case s.section == "url":
		// An address that works over HTTPS must not be turned into one that the sandbox cannot reach.
		overSSH := strings.HasPrefix(s.subsection, "ssh://") || scpAddress().MatchString(s.subsection)
		return s, isWeb(s.subsection) || overSSH && (ssh || !isWeb(s.value))
	}
	return s, true
}

// wellFormed refuses the names that a variable can have, and a file cannot.
func wellFormed(s setting) bool {
	return keyName().MatchString(s.key) && !strings.Contains(s.subsection, "\n")
}

func isWeb(address string) bool {
	return strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
}

// holdsCredential errs on the side of yes.
func holdsCredential(text string) bool {
	return credential().MatchString(text) || slices.ContainsFunc(longWord().FindAllString(text, -1), func(word string) bool {
		return strings.ContainsAny(word, "0123456789")
	})
}

var (
	credential   = pattern(`(?i)https?://[^/\s]*@|://[^/@\s]*:[^/@\s]*@|token|secret|passw|passphrase|pass:|bearer|authorization|api.?key|extraheader|\s(-u|--user)[ =]?\S+:\S`)
	longWord     = pattern(`[A-Za-z0-9_]{20,}`)
	passwordFlag = pattern(`\s(-[kK]|--?(key|pass))[ =]`)
	scpAddress   = pattern(`^[^/:]+:($|[^:/]|/[^/])`)
	keyName      = pattern(`^[a-z][a-z0-9-]*$`)
)

// pattern compiles at first use, which most commands never come to.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
