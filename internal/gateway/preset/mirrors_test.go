package preset

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
)

func TestEachPresetFollowsTheUsersMirrorAndKeepsItsToken(t *testing.T) {
	basic := base64.StdEncoding.EncodeToString([]byte("me:hunter2"))
	for _, c := range []struct {
		preset, file, text string
		// inGuest is the file or the variable that names the mirror there.
		inGuest string
		token   Token
	}{
		{"npm", ".npmrc", "registry=https://m.test/r/\n//m.test/r/:_authToken=${TOKEN}", "npm_config_registry", Token{"m.test:443/r", "Bearer", "hunter2"}},
		{"yarn", ".yarnrc.yml", "npmRegistryServer: https://m.test/r\nnpmAuthToken: hunter2", "YARN_NPM_REGISTRY_SERVER", Token{"m.test:443/r", "Bearer", "hunter2"}},
		{"yarn", ".yarnrc", `registry "https://m.test/r"`, "YARN_REGISTRY", Token{}},
		{"uv", ".config/uv/uv.toml", "[[index]]\nurl = 'https://me:hunter2@m.test/r/simple'\ndefault = true", "UV_DEFAULT_INDEX", Token{"m.test:443/r", "Basic", basic}},
		{"cargo", ".cargo/config.toml", "[registries.m]\nindex = 'sparse+https://m.test/r/index/'\ntoken = 'Bearer hunter2'", "/.cargo/config.toml", Token{"m.test:443/r", "Bearer", "hunter2"}},
		{"maven", ".m2/settings.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
			<servers><server><id>m</id><username>me</username><password>${env.TOKEN}</password></server></servers>
			<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://m.test/r</url></mirror></mirrors></settings>`, "/home/agent/.m2/settings.xml", Token{"m.test:443/r", "Basic", basic}},
		{"gradle", ".gradle/init.d/m.gradle", `allprojects { repositories { maven { url "https://m.test/r" } } }`, "/home/agent/.gradle/init.d/m.gradle", Token{}},
		{"rubygems", ".gemrc", ":sources:\n- https://me:hunter2@m.test/r/", "/home/agent/.gemrc", Token{"m.test:443/r", "Basic", basic}},
		{"rubygems", ".bundle/config", "---\nBUNDLE_MIRROR__ALL: https://m.test/r\nBUNDLE_M__TEST: me:hunter2", "/home/agent/.bundle/config", Token{"m.test:443", "Basic", basic}},
		{"nuget", ".nuget/NuGet/NuGet.Config", `<configuration><packageSources><clear/><add key="m" value="https://m.test/r/index.json"/></packageSources>
			<packageSourceCredentials><m><add key="Username" value="me"/><add key="ClearTextPassword" value="hunter2"/></m></packageSourceCredentials></configuration>`,
			"/home/agent/.nuget/NuGet/NuGet.Config", Token{"m.test:443/r", "Basic", basic}},
		{"composer", ".config/composer/config.json", `{"repositories": {"packagist": {"type": "composer", "url": "https://m.test/r"}}}`, "/home/agent/.composer/config.json", Token{}},
		{"conda", ".condarc", "channel_alias: https://m.test/r\nchannels: [main, 'https://other.test/t/hunter2/x']", "/home/agent/.condarc", Token{}},
		{"containers", ".docker/daemon.json", `{"registry-mirrors": ["https://m.test/r"]}`, "/etc/docker/daemon.json", Token{}},
		{"hex", "", "HEX_MIRROR", "HEX_MIRROR", Token{}},
		{"pub", "", "PUB_HOSTED_URL", "PUB_HOSTED_URL", Token{}},
		{"rustup", "", "RUSTUP_DIST_SERVER", "RUSTUP_DIST_SERVER", Token{}},
		{"playwright", "", "PLAYWRIGHT_DOWNLOAD_HOST", "PLAYWRIGHT_DOWNLOAD_HOST", Token{}},
	} {
		t.Run(c.preset, func(t *testing.T) {
			files, env := map[string]string{c.file: c.text}, map[string]string{"TOKEN": "hunter2"}
			if c.file == "" {
				files, env[c.text] = nil, "https://m.test/r"
			}
			p := resolve(t, files, env)
			expect(t, p, nil)
			said := p.Files[c.inGuest]
			for _, pair := range p.Env {
				if value, ok := strings.CutPrefix(pair, c.inGuest+"="); ok {
					said = value
				}
			}
			if !slices.Contains(p.Rules[c.preset], "m.test") || !strings.Contains(said, "https://m.test/r") {
				t.Errorf("the rules are %q, and the guest is told %q", p.Rules[c.preset], said)
			}
			if got := append(p.Tokens, Token{})[0]; got != c.token {
				t.Errorf("the token is %+v, want %+v", got, c.token)
			}
		})
	}
}

func TestOnlyAuditsMaySendABody(t *testing.T) {
	for name, rules := range resolve(t, nil, nil).Rules {
		for _, r := range rules {
			if strings.Contains(r, " ") && (!strings.HasPrefix(r, "POST ") || !strings.Contains(r, "/security")) {
				t.Errorf("@%s has %s", name, r)
			}
		}
	}
}

func TestNoTokenGoesOverPlainHTTPNorToAnotherMachine(t *testing.T) {
	p := resolve(t, map[string]string{".netrc": "machine other.test login me password hunter2\ndefault login me password hunter2"},
		map[string]string{"PIP_INDEX_URL": "http://me:hunter2@m.test/simple", "GOPROXY": "https://go.test"})
	if len(p.Tokens) > 0 {
		t.Errorf("%+v", p.Tokens)
	}
}

func TestNoCredentialGoesWhereTheUserDidNotSendIt(t *testing.T) {
	p := resolve(t, map[string]string{
		"node/bin/node":       "",
		"node/etc/npmrc":      "@a:registry=https://me:${TOKEN}@planted.test/\n//planted.test/:_authToken=${TOKEN}",
		".bundle/config":      "BUNDLE_GITLAB__COM: me:hunter2",
		".gradle/init.gradle": "develocity { server = 'https://m.test'; accessKey = 'hunter2' }",
	}, map[string]string{"TOKEN": "hunter2"})
	if expect(t, p, map[string]string{"npm": "npm-default.test", "rubygems": "rubygems.org index.rubygems.org"}); len(p.Tokens) > 0 {
		t.Errorf("%+v", p.Tokens)
	}
}
