package rule

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestParseSpellsRulesOneWay(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff Example.COM.\r\n":          "example.com",
		"*.example.com:8000-8100":          "*.example.com:8000-8100",
		"https://example.com/":             "example.com:443",
		"post, get example.com/a/*/b/**":   "GET,POST example.com/a/*/b",
		"bücher.example":                   "xn--bcher-kva.example",
		"10.1.2.3/8:*":                     "10.0.0.0/8:*",
		"::ffff:10.0.0.1":                  "10.0.0.1",
		"[2001:db8::/32]:22":               "[2001:db8::/32]:22",
		"GET 10.0.0.1/with%20space/api/v1": "GET [10.0.0.1]/with%20space/api/v1",
	} {
		if r, err := Parse(text); err != nil || r.String() != want {
			t.Errorf("%q is read as %q, %v; want %q", text, r, err, want)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "empty",
		"*":                       "--open-network",
		".example.com":            `"*.example.com"`,
		"a.*.com":                 "whole first part",
		"a.com,b.com":             "comma",
		"a.com b.com":             "rule of its own",
		"a.com:0":                 "1 to 65535",
		"a.com:53/udp":            "both TCP and UDP",
		"ssh://a.com":             "HOST:PORT",
		"127.1":                   "neither",
		"0x7f000001":              "neither",
		"10.0.0.0/33":             "0 to 32 bits",
		"a.com/x?y":               "query",
		"a.com/../x":              "plainly",
		strings.Repeat("a", 5000): "longer than",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want an error with %q", text, err, want)
		}
	}
}

func rules(t *testing.T, list ...string) []Rule {
	t.Helper()
	all, err := ParseAll(slices.DeleteFunc(list, func(s string) bool { return s == "" }))
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestConnection(t *testing.T) {
	addr := netip.MustParseAddr
	for _, c := range []struct {
		allow, deny string
		target      Target
		want        Verdict
	}{
		{"ok.test", "", Target{Name: "ok.test", Port: 80}, Verdict{Allowed: true, Exact: true}},
		{"ok.test", "", Target{Name: "ok.test", Port: 22}, Verdict{}},
		{"ok.test", "", Target{Name: "ok.test", Port: 443, UDP: true}, Verdict{}},
		{"ok.test", "", Target{Name: "www.ok.test", Port: 443}, Verdict{}},
		{"*.ok.test", "", Target{Name: "a.b.ok.test", Port: 443}, Verdict{Allowed: true}},
		{"*.ok.test", "", Target{Name: "ok.test", Port: 443}, Verdict{}},
		{"*.ok.test", "", Target{Name: "notok.test", Port: 443}, Verdict{}},
		{"ok.test:22", "ok.test", Target{Name: "ok.test", Port: 22}, Verdict{DeniedBy: "ok.test"}},
		{"ok.test:22", "POST ok.test", Target{Name: "ok.test", Port: 22}, Verdict{Allowed: true, Exact: true}},
		{"ok.test", "POST ok.test", Target{Name: "ok.test", Port: 443}, Verdict{Allowed: true, Exact: true, PerRequest: true}},
		{"GET ok.test:53", "", Target{Name: "ok.test", Port: 53, UDP: true}, Verdict{}},
		{"10.0.0.0/8:1-99", "", Target{Addr: addr("10.9.9.9"), Port: 99, UDP: true}, Verdict{Allowed: true, Exact: true}},
		{"10.0.0.0/8:1-99", "", Target{Addr: addr("11.0.0.0"), Port: 99}, Verdict{}},
	} {
		if got := (Set{Allow: rules(t, c.allow), Deny: rules(t, c.deny)}).Connection(c.target); got != c.want {
			t.Errorf("allow %q, deny %q, %+v: %+v, want %+v", c.allow, c.deny, c.target, got, c.want)
		}
	}
}

func TestRequest(t *testing.T) {
	set := Set{Allow: rules(t, "GET ok.test/me", "POST ok.test/me/*/upload"), Deny: rules(t, "ok.test/me/private")}
	target := Target{Name: "ok.test", Port: 443}
	for text, want := range map[string]bool{
		"GET /me": true, "HEAD /me.git/info": true, "POST /me/x/upload": true,
		"GET /meet": false, "GET /ME": false, "POST /me": false, "get /me": false,
		"GET /me/../you": false, "GET /me/%2e%2e/you": false, "GET /me/%252e%252e/you": false, "GET /me/..;/you": false, `GET /me/..\you`: false,
		"GET /me/private": false, "GET /me//Private/x": false, "GET /me/%70rivate": false, "GET /me/private;x": false,
	} {
		method, path, _ := strings.Cut(text, " ")
		request := Request{Method: method, Path: path}
		if got := set.Request(target, request).Allowed; got != want {
			t.Errorf("%s: allowed is %v", text, got)
		}
		if remedy := target.RequestRule(request); !(Set{Allow: rules(t, remedy)}).Request(target, request).Allowed {
			t.Errorf("%s is not covered by its remedy, %s", text, remedy)
		}
	}
}

func TestOverrules(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"*.a.test", "*.b.a.test:22"}: true, {"*.a.test", "*.a.test"}: true, {"10.0.0.0/8", "10.1.0.0/16:22"}: true,
		{"*.a.test", "a.test"}: false, {"b.a.test", "*.a.test"}: false, {"a.test:80", "a.test"}: false, {"POST a.test", "a.test"}: false,
	} {
		if r := rules(t, pair[0])[0]; r.Overrules(rules(t, pair[1])[0]) != want {
			t.Errorf("%v: want %v", pair, want)
		}
	}
}

func TestPresets(t *testing.T) {
	for name := range Presets() {
		if slices.ContainsFunc(rules(t, "@"+name), func(r Rule) bool { return r.wildcard }) {
			t.Errorf("@%s has a wildcard", name)
		}
	}
	if got, err := Expand([]string{"@Own", "A.test"}, map[string][]string{"own": {"a.test", "b.test"}}); err != nil || !slices.Equal(got, []string{"a.test", "b.test"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := Expand([]string{"@gthub"}, nil); err == nil || !strings.Contains(err.Error(), "@github") {
		t.Errorf("an unknown preset gives %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"GET,PUT *.a.test:1-2/x/*", "[::1/64]:*", "10.0.0.0/8:80/x", "https://a.test/%2F", "a.test:1//tcp"} {
		f.Add(seed, "/x/%2e%2e/y")
	}
	f.Fuzz(func(t *testing.T, text, path string) {
		r, err := Parse(text)
		if err != nil || len(r.String()) > maxLength {
			return
		}
		if again, err := Parse(r.String()); err != nil || !reflect.DeepEqual(r, again) {
			t.Errorf("%q is spelled %q, which reads as %q, %v", text, r, again, err)
		}
		target := Target{Name: r.name, Addr: r.block.Addr(), Port: max(r.low, 80)}
		if (Set{Allow: []Rule{r}, Deny: []Rule{r}}).Request(target, Request{Method: "GET", Path: path}).Allowed {
			t.Errorf("%q does not deny %q, which it allows", r, path)
		}
	})
}
