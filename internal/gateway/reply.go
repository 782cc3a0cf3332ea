package gateway

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/jetable/jetable/internal/gateway/mask"
	"github.com/jetable/jetable/internal/gateway/meter"
)

// askReadable has the server answer in a form that secrets and token counts can be found in.
func askReadable(h http.Header) {
	// Part of a compressed body cannot be decoded.
	if strings.Contains(h.Get("Accept-Encoding"), "gzip") && h.Get("Range") == "" {
		h.Set("Accept-Encoding", "gzip")
	} else {
		h.Set("Accept-Encoding", "identity")
	}
	h.Del("Sec-Websocket-Extensions")
	h.Del("Grpc-Accept-Encoding")
}

// filter has the reply's body metered, then masked, on its way to the guest. call may be nil.
func (s *session) filter(reply *http.Response, call *meter.Call) error {
	masker := s.masker
	if proxy := s.upstream.forwarding; proxy != nil && reply.StatusCode >= 400 {
		// A proxy's error page may quote the request, with the login that was added to it.
		password, _ := proxy.User.Password()
		masker = masker.With(proxy.User.Username() + ":" + password)
	} else if !s.masks && call == nil {
		return nil
	}
	masker.Header(reply.Header)
	masker.Header(reply.Trailer)
	if stream, ok := reply.Body.(io.ReadWriteCloser); ok && reply.StatusCode == http.StatusSwitchingProtocols {
		if !strings.EqualFold(reply.Header.Get("Upgrade"), "websocket") {
			reply.Body = upgraded{masker.Reader(stream), stream}
			return nil
		}
		if reply.Header.Get("Sec-Websocket-Extensions") != "" {
			return errCompressedSocket
		}
		reply.Body = upgraded{newMessageReader(stream, func(message []byte) {
			call.Message(message)
			masker.Bytes(message)
		}), stream}
		return nil
	}

	body := &filteredBody{Reader: reply.Body, closers: []io.Closer{reply.Body}}
	encoding := strings.Join(reply.Header.Values("Content-Encoding"), ",")
	if encoding != "" && encoding != "identity" && reply.ContentLength != 0 && reply.Request.Method != http.MethodHead {
		decoded, err := meter.Decode(encoding, reply.Body)
		if err != nil {
			return err
		}
		body.Reader, body.closers = decoded, append(body.closers, decoded)
		reply.Header.Del("Content-Encoding")
		reply.Header.Del("Content-Length")
		reply.ContentLength = -1
	}
	body.Reader = masker.Reader(call.Reply(reply, body.Reader))
	body.closed = func() { masker.Header(reply.Trailer) }
	reply.Body = body
	return nil
}

type filteredBody struct {
	io.Reader
	closers []io.Closer
	closed  func() // the trailers are in by then, and not yet sent on
}

func (b *filteredBody) Close() error {
	for _, closer := range b.closers {
		_ = closer.Close()
	}
	b.closed()
	return nil
}

// upgraded is a server's end of a connection that has left HTTP.
type upgraded struct {
	io.Reader
	io.WriteCloser
}

// replyWriter masks every header, those of 1xx replies too, and adds none of its own.
type replyWriter struct {
	http.ResponseWriter
	masker   mask.Masker
	hijacked bool
}

func (w *replyWriter) WriteHeader(status int) {
	h := w.Header()
	w.masker.Header(h)
	if _, ok := h["Content-Type"]; !ok {
		h["Content-Type"] = nil
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *replyWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	w.hijacked = true
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	return replay(conn, early), buffered, nil
}

func (w *replyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
