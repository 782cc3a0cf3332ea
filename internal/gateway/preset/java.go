package preset

import (
	"cmp"
	"encoding/xml"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/wire"
)

// mavenSettings is the part of settings.xml that names repositories. It is written for the guest without its Servers.
type mavenSettings struct {
	XMLName  xml.Name          `xml:"settings"`
	Mirrors  []mavenRepository `xml:"mirrors>mirror"`
	Profiles []struct {
		ID      string            `xml:"id"`
		Active  bool              `xml:"activation>activeByDefault"`
		Own     []mavenRepository `xml:"repositories>repository"`
		Plugins []mavenRepository `xml:"pluginRepositories>pluginRepository"`
	} `xml:"profiles>profile"`
	Active  []string `xml:"activeProfiles>activeProfile"`
	Servers []struct {
		ID       string `xml:"id"`
		User     string `xml:"username"`
		Password string `xml:"password"`
	} `xml:"servers>server"`
}

type mavenRepository struct {
	ID  string `xml:"id"`
	URL string `xml:"url"`
	Of  string `xml:"mirrorOf,omitempty"`
}

// decodeXML reads text that has been made UTF-8, whatever it says of itself.
func decodeXML[T any](text string) (value T) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	_ = decoder.Decode(&value) // a file that its own tool would refuse names nothing
	return value
}

func (p *Packages) maven(h host) {
	s, used := decodeXML[mavenSettings](p.read(h.home(".m2/settings.xml"))), false
	expand := func(text string) string { return h.expand(strings.ReplaceAll(strings.TrimSpace(text), "${env.", "${")) }
	usable := func(list []mavenRepository) (kept []mavenRepository) {
		for _, r := range list {
			for _, server := range s.Servers {
				if server.ID == r.ID && !strings.HasPrefix(strings.TrimSpace(server.Password), "{") { // which is encrypted
					p.password(r.URL, expand(server.User), expand(server.Password))
				}
			}
			if address := p.use(h, "maven", r.URL); len(address) > 0 {
				r.URL, used = address[0], true
				kept = append(kept, r)
			}
		}
		return kept
	}
	s.Mirrors = usable(s.Mirrors)
	for i, profile := range s.Profiles {
		s.Profiles[i].Own, s.Profiles[i].Plugins = usable(profile.Own), usable(profile.Plugins)
	}
	central := []string{"https://repo.maven.apache.org", "https://repo1.maven.org"}
	if !slices.ContainsFunc(s.Mirrors, func(m mavenRepository) bool { return strings.Contains(m.Of, "*") || strings.Contains(m.Of, "central") }) {
		p.allow("maven", central...)
	}
	s.XMLName, s.Servers = xml.Name{}, nil
	if text, err := xml.MarshalIndent(s, "", "  "); err == nil && used {
		p.Files[wire.Home+"/.m2/settings.xml"] = string(text)
	}
	// Gradle does not read those settings.
	p.allow("gradle", append(central, "https://plugins.gradle.org", "https://services.gradle.org", "https://maven.google.com")...)
	p.rule("gradle", "dl.google.com/dl/android/maven2")
}

var gradleWords = sync.OnceValue(func() (m struct{ address, credential *regexp.Regexp }) {
	m.address = regexp.MustCompile(`["'](https?://[^"'\s$]+)["']`)
	m.credential = regexp.MustCompile(`(?i)credential|passw|pwd|token|secret|key|auth|bearer|://[^/\s]*@|://\S*\?`)
	return m
})

// gradle allows the addresses in the user's init scripts, which come along to a project unless they may hold a credential.
func (p *Packages) gradle(h host) {
	dir := cmp.Or(h.env("GRADLE_USER_HOME"), h.home(".gradle"))
	for _, pattern := range []string{"init.gradle*", "init.d/*.gradle*"} {
		scripts, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, script := range scripts {
			text := p.read(script)
			found := gradleWords().address.FindAllStringSubmatch(text, -1)
			for _, match := range found {
				p.use(h, "gradle", match[1])
			}
			if len(found) > 0 && !gradleWords().credential.MatchString(text) && len(h.shared) > 0 {
				p.Files[wire.Home+"/.gradle"+strings.TrimPrefix(script, dir)] = text
			}
		}
	}
}
