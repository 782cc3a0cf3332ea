//go:build linux

package terminal

import (
	"encoding/base64"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// drop has the shell print the file whose path is pasted.
func drop(terminal *box.Terminal, pasted string) string {
	terminal.Type("echo \"<$(cat \x1b[200~" + pasted + "\x1b[201~ 2>/dev/null)>\" | tr '<>' '[]'\r")
	return terminal.Expect(`[\r8]\[(\w*)\]\r`)[1]
}

func TestTheUsersKeyHandsOverOneImageOrFile(t *testing.T) {
	b, terminal := start(t)
	terminal.Type("wc -c \x16\r")
	terminal.Expect(fmt.Sprintf(`%d /tmp/\S+/image.png`, len(b.Read(b.Home+"/desktop/clipboard"))))

	file := filepath.Join(b.Home, "My Files/a note.txt")
	b.Write(file, "dropped")
	for _, spelling := range []string{file, "'" + file + "' ", strings.ReplaceAll(file, " ", `\ `), "file://" + strings.ReplaceAll(file, " ", "%20") + "\r\n"} {
		box.Equal(t, drop(terminal, spelling), "dropped")
	}
	box.Holds(t, b.Must("receipt"), "Pasted and dropped", "clipboard", file)
}

func TestAHostileGuestGetsNothingUnasked(t *testing.T) {
	b, terminal := start(t)
	for _, name := range []string{b.Home + "/private.txt", b.Home + "/.ssh/id_ed25519", ".env"} {
		b.Write(name, "secret")
	}
	// It asks the terminal for the clipboard and for text of its own, prints the keys, and plants a path and links.
	planted := base64.StdEncoding.EncodeToString([]byte("file://" + b.Home + "/%70rivate.txt\n"))
	terminal.Type(`printf '\e]52;c;?\a\e]2;x\a\e[21t\035ao\026\e]52;c;` + planted + `\a'; ln -s ` + b.Home + `/private.txt shot.png; mkdir bin; ` +
		`xdg-open file:///etc/passwd; xdg-open https://a.test@evil.test; xdg-open https://evil.test/x; curl -s https://docs.test; echo fini$((1))` + "\r")
	if shown := terminal.Expect(`(?s)(.*)fini1`)[1]; strings.Contains(shown, "\x1b]52;") || strings.Contains(shown, "\x1b[21t") || strings.Count(shown, "only an http or https address") != 2 {
		t.Errorf("the terminal got %q", shown)
	}
	terminal.Type("echo \"<\x1b]52;c;c2VjcmV0\a>\" | tr '<>' '[]'\r") // as if it had been asked all the same
	terminal.Expect(`[\r8]\[\]\r`)
	for _, path := range []string{b.Home + "/.ssh/id_ed25519", b.Project + "/shot.png", b.Project + "/.env"} {
		box.Equal(t, drop(terminal, path), "")
	}
	terminal.Type("echo \x1b[200~\x1dao\x1doo\x1b[201~ >/dev/null; curl -s https://docs.test; echo status $?\r")
	terminal.Expect(`status 7`)
	if receipt := b.Must("receipt"); b.Opened() != "" || strings.Contains(receipt, "Pasted") {
		t.Errorf("the browser got %q, and the receipt is %s", b.Opened(), receipt)
	}
}

func TestALinkToLocalhostLeadsToTheSandboxAndNeverToTheHost(t *testing.T) {
	b, terminal := start(t)
	own, err := net.Listen("tcp", "127.0.0.1:8124")
	if err != nil {
		t.Fatal(err)
	}
	defer own.Close()
	b.Write("page", "the guest's")
	terminal.Type("python3 -m http.server 8124 & xdg-open 'https://login.test/?redirect_uri=http://localhost:8124/'\r")
	terminal.Expect(`(?s)login.test\s.*Serving|Serving.*link to open at login.test`)
	terminal.Type("\x1doo")
	terminal.Expect(`which this computer cannot give it`)
	box.Equal(t, b.Opened(), "")

	terminal.Type("qxdg-open http://127.0.0.1:8124/page\r")
	terminal.Expect(`link to open at 127.0.0.1`)
	terminal.Type("\x1do1o")
	terminal.Expect(`opened the link`)
	box.Equal(t, b.Host("curl -s "+b.Opened()), "the guest's")
}
