package rule

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Presets returns the lists of rules that are the same on every computer, by
// name without the @. None has a wildcard over names that anyone can rent.
func Presets() map[string][]string {
	content := []string{
		"codeload.github.com",
		"raw.githubusercontent.com",
		"objects.githubusercontent.com",
		"release-assets.githubusercontent.com",
		"media.githubusercontent.com",
		"github-cloud.githubusercontent.com",
	}
	// This is GitHub's own bucket. With methods its TLS is opened, so no other bucket can be asked for through it.
	// A batch request only asks where LFS objects are: without the bucket, none can be sent.
	const lfsUploads = "GET,PUT github-cloud.s3.amazonaws.com"
	read := []string{"GET github.com", "GET api.github.com", "POST github.com/*/*/git-upload-pack", "POST github.com/*/*/info/lfs/objects/batch"}
	for _, host := range content {
		read = append(read, "GET "+host)
	}
	return map[string][]string{
		"github":      append([]string{"github.com", "github.com:22", "ssh.github.com:443", "api.github.com", "uploads.github.com", "lfs.github.com", lfsUploads}, content...),
		"github-read": read,
		"gitlab":      {"gitlab.com", "gitlab.com:22", "altssh.gitlab.com:443"},
	}
}

// Expand checks a list of rules and @presets, and returns the rules that it
// stands for, each once and as Rule.String spells it. more holds further
// presets, by name without the @.
func Expand(list []string, more map[string][]string) ([]string, error) {
	presets := Presets()
	maps.Copy(presets, more)
	var rules []string
	seen := map[string]bool{}
	for _, item := range list {
		members := []string{item}
		if name, ok := strings.CutPrefix(strings.TrimSpace(item), "@"); ok {
			if members, ok = presets[strings.ToLower(name)]; !ok {
				return nil, fmt.Errorf("bad rule %.80q: there is no such preset; choose from @%s",
					item, strings.Join(slices.Sorted(maps.Keys(presets)), ", @"))
			}
		}
		for _, member := range members {
			r, err := Parse(member)
			if err != nil {
				return nil, err
			}
			if text := r.String(); !seen[text] {
				seen[text] = true
				rules = append(rules, text)
			}
		}
	}
	return rules, nil
}

// ParseAll is Expand, for the built-in presets alone, followed by Parse.
func ParseAll(list []string) ([]Rule, error) {
	texts, err := Expand(list, nil)
	if err != nil {
		return nil, err
	}
	rules := make([]Rule, len(texts))
	for i, text := range texts {
		if rules[i], err = Parse(text); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// DownloadsOnly narrows each rule as Rule.DownloadOnly does. What is no rule is left for Parse to report.
func DownloadsOnly(list []string) []string {
	narrowed := slices.Clone(list)
	for i, text := range list {
		if r, err := Parse(text); err == nil {
			narrowed[i] = r.DownloadOnly().String()
		}
	}
	return narrowed
}
