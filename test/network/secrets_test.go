//go:build linux

package network

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/model"
)

// curl runs with -k, since reading the roots takes it seconds when emulated. TestRealClients verifies.
func TestSecrets(t *testing.T) {
	b, n := setUp(t)
	b.Env = b.Env[:len(b.Env)-1] // the token is stored, not exported
	set := b.Command("secret", "set", "TOKEN")
	set.Stdin = strings.NewReader(token + "\r\n")
	wantIn(t, b.Finish(set).Stderr, "stored TOKEN")

	next := make(chan bool)
	repositories := bareRepository(t, b)
	routes := http.NewServeMux()
	routes.Handle("/repo.git/", gitOverHTTP(t, repositories))
	routes.Handle("/v1/", model.New(model.Say("hi")))
	routes.Handle("/socket", websocket.Server{Handler: func(conn *websocket.Conn) { internet.Echo(conn) }})
	routes.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) { _ = r.Header.Write(w) })
	routes.HandleFunc("/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for i := 0; <-next; i++ {
			fmt.Fprintf(w, "data: %d\n\n", i)
			w.(http.Flusher).Flush()
		}
	})
	api, old := n.Site("api.test", routes), n.Site("old.test", internet.Text("hello"), "http/1.1")
	s := b.Start("--secret", "TOKEN@api.test", "--secret", "TOKEN@old.test", "--max-tokens", "1000")
	step := steps(t, s)

	step("HTTP/2, and a server without it", func(t *testing.T, s *box.Sandbox) {
		wantIn(t, s.Must(`curl -sSk --http2 -w ' %{http_version} ' -H "x-api-key: $TOKEN" https://api.test/echo https://old.test`), " 2 hello")
		if api.Last().Proto != "HTTP/2.0" || old.Last().Header.Get("X-Api-Key") != token {
			t.Errorf("the servers got %+v and %+v", api.Last(), old.Last())
		}
	})
	step("an echo", func(t *testing.T, s *box.Sandbox) {
		got := s.Must(`curl -sSk -A "$TOKEN" -H "Authorization: Bearer $TOKEN" https://api.test/echo | tee /var/tmp/echo`)
		wantIn(t, got, "Bearer ********", "User-Agent: jetablePlaceholder")
		if h := api.Last().Header; h.Get("Authorization") != "Bearer "+token || strings.Contains(got+h.Get("User-Agent"), token) {
			t.Errorf("the server got %v, and the guest %s", h, got)
		}
	})
	step("git and Basic", func(t *testing.T, s *box.Sandbox) {
		s.Must(`curl -sSfk -u user:$TOKEN https://api.test/repo.git/HEAD; cd /var/tmp
			git clone -q https://user:$TOKEN@api.test/repo.git; cd repo; git commit -q --allow-empty -m pushed; git push -q`)
		wantIn(t, b.For(t).Host("git -C "+repositories+"/repo.git log -1 --format='%s by %an <%ae>'"), "pushed by Test <test@example.test>")
	})
	step("each event arrives before the next is sent", func(t *testing.T, s *box.Sandbox) {
		curl := s.Command(`curl -sSNk https://api.test/events`)
		stdout, _ := curl.StdoutPipe()
		background(t, curl)
		defer close(next)
		for i, lines := 0, bufio.NewReader(stdout); i < 3; i++ {
			next <- true
			want := fmt.Sprintf("data: %d\n\n", i)
			got := make([]byte, len(want))
			if _, err := io.ReadFull(lines, got); string(got) != want {
				t.Fatalf("got %q, %v", got, err)
			}
		}
	})
	step("a WebSocket", func(t *testing.T, s *box.Sandbox) {
		const frame = `\x81\x85\0\0\0\0hello` // text, with a mask of zeros
		wantIn(t, s.Must(`coproc openssl s_client -quiet -no-CAfile -connect api.test:443 2>/dev/null
			printf '%s\r\n' 'GET /socket HTTP/1.1' 'Host: api.test' 'Connection: Upgrade' 'Upgrade: websocket' "Authorization: Bearer $TOKEN" \
				'Sec-WebSocket-Version: 13' 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==' '' >&${COPROC[1]}
			while read -ru ${COPROC[0]} line && [ ${#line} -gt 1 ]; do echo "$line"; done
			printf '`+frame+`' >&${COPROC[1]}; head -c7 <&${COPROC[0]}; kill $COPROC_PID`), "101 Switching", "hello")
		if got := api.Last().Header.Get("Authorization"); got != "Bearer "+token {
			t.Errorf("the server got %q", got)
		}
	})
	step("a limit on tokens", func(t *testing.T, s *box.Sandbox) {
		const call = `curl -sSk -H "x-api-key: $TOKEN" -d '{"model":"claude-sonnet-4-5","stream":true,"messages":[]}' https://api.test/v1/messages`
		wantIn(t, s.Must(call), "message_stop")
		wantIn(t, s.Must(call), "jetable stopped this model call", "--max-tokens")
	})
	step("the value is not in the machine, nor in a process list", func(t *testing.T, s *box.Sandbox) {
		for _, pid := range []int{s.Supervisor, s.Machine, s.CLI.Process.Pid} {
			if dir := fmt.Sprintf("/proc/%d/", pid); strings.Contains(b.Read(dir+"cmdline")+b.Read(dir+"environ"), token) {
				t.Errorf("process %d shows it", pid)
			}
		}
		found := searchMemory(t, s.Machine, token, s.Must(`echo $TOKEN`))
		if found[0] || !found[1] {
			t.Errorf("in the machine's memory, the value and the placeholder: %v", found)
		}
		wantFailure(t, b.For(t).Finish(b.HostCommand("grep", "-rlD", "skip", token, b.Dirs().State)))
	})

	s.Stop()
	if r := report(t, b); r.Usage.Calls != 1 || r.Usage.Input != model.InputTokens || r.Usage.Output != model.OutputTokens || len(r.Secrets) != 2 {
		t.Errorf("the receipt has %+v and %+v", r.Usage, r.Secrets)
	}
}

// searchMemory reports whether each text is in the pages that a process has written.
func searchMemory(t *testing.T, pid int, texts ...string) []bool {
	dir := fmt.Sprintf("/proc/%d/", pid)
	open := func(name string) *os.File {
		f, err := os.Open(dir + name)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	memory, pages, size := open("mem"), open("pagemap"), int64(os.Getpagesize())
	found, page := make([]bool, len(texts)), make([]byte, size)
	for regions := bufio.NewScanner(open("maps")); regions.Scan(); {
		var start, end int64
		var mode string
		if _, err := fmt.Sscanf(regions.Text(), "%x-%x %s", &start, &end, &mode); err != nil || !strings.HasPrefix(mode, "rw") {
			continue
		}
		entries := make([]byte, (end-start)/size*8)
		_, _ = pages.ReadAt(entries, start/size*8)
		for at := start; at < end; at += size {
			const present = 0x80 // in the last byte of an entry
			if entries[(at-start)/size*8+7]&present == 0 {
				continue
			}
			_, _ = memory.ReadAt(page, at)
			for i, text := range texts {
				found[i] = found[i] || bytes.Contains(page, []byte(text))
			}
		}
	}
	return found
}

func TestSecretCommand(t *testing.T) {
	b := box.New(t)
	terminal := b.Terminal(b.Command("secret", "set", "TYPED"))
	terminal.Expect("Value of TYPED")
	terminal.Type(token + "\r")
	if shown := terminal.Expect(`(?s).*stored TYPED`)[0]; strings.Contains(shown, token) {
		t.Errorf("the terminal showed %q", shown)
	}
	b.Must("secret", "set", "FETCHED", "--command", "echo x")
	if got := b.Must("secret", "ls"); got != "NAME     SOURCE\nFETCHED  command: echo x\nTYPED    file" {
		t.Errorf("listed:\n%s", got)
	}
	b.Must("secret", "rm", "TYPED", "FETCHED")
	wantFailure(t, b.Run("run", "--secret", "TYPED@api.test", "--", "true"), "jetable secret set TYPED")
	for _, args := range [][]string{{"secret", "set", "KEY", token}, {"secret", "set", "KEY=" + token}, {"secret", "set", token}, {"secret", "set", "EMPTY"}, {"secret", "rm", "TYPED"}} {
		if r := b.Run(args...); r.Status != 125 || strings.Contains(r.Stderr, token) {
			t.Errorf("%v: %v", args, r)
		}
	}
}
