package gateway_test

import (
	"bufio"
	"flag"
	"io"
	"net/http"
	"testing"
	"time"

	"golang.org/x/net/websocket"
)

var pause = flag.Duration("pause", time.Second, "how long streams stay silent; try 2m5s, which is past every time limit of the gateway")

func TestSilentStreamsStayOpen(t *testing.T) {
	w := newWorld(t)
	echo := websocket.Handler(func(conn *websocket.Conn) { _, _ = io.Copy(conn, conn) })
	resume := make(chan struct{})
	w.withKey(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/echo" {
			echo.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: before\n")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-resume:
			_, _ = io.WriteString(w, "data: after\n")
		case <-r.Context().Done():
		}
	})
	reply, err := (&http.Client{Transport: w.client.Transport}).Get("https://api.test/events")
	w.must(err)
	defer reply.Body.Close()
	events := bufio.NewReader(reply.Body)
	socket, err := w.socket("/echo")
	w.must(err)
	w.must(socket.SetDeadline(time.Now().Add(*pause + patience)))

	expect := func(word string) {
		var echoed string
		w.must(websocket.Message.Send(socket, word))
		w.must(websocket.Message.Receive(socket, &echoed))
		if event, err := events.ReadString('\n'); echoed != word || event != "data: "+word+"\n" {
			t.Fatalf("%s the pause: echo %q, event %q, %v", word, echoed, event, err)
		}
	}
	expect("before")
	time.Sleep(*pause)
	close(resume)
	expect("after")
}
