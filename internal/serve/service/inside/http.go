package inside

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
)

// MaxFiles is the most files in one upload.
const MaxFiles = 10_000

// Upload returns a request's body, unpacked if it is gzipped. Both its sizes are limited.
func Upload(w http.ResponseWriter, r *http.Request, limit int64, gzipped bool) (io.Reader, error) {
	if r.ContentLength > limit {
		return nil, BadBody(&http.MaxBytesError{Limit: limit})
	}
	body := http.MaxBytesReader(w, r.Body, limit)
	if !gzipped {
		return body, nil
	}
	unpacked, err := gzip.NewReader(body)
	if err != nil {
		return nil, BadBody(err)
	}
	return http.MaxBytesReader(w, unpacked, limit), nil
}

// Impatient returns a request's body, of which a read fails if the client sends nothing for so long.
func Impatient(w http.ResponseWriter, body io.Reader, patience time.Duration) io.Reader {
	return impatient{http.NewResponseController(w), body, patience}
}

type impatient struct {
	conn     *http.ResponseController
	body     io.Reader
	patience time.Duration
}

func (i impatient) Read(p []byte) (int, error) {
	_ = i.conn.SetReadDeadline(time.Now().Add(i.patience)) // if the connection is gone, the read says so
	n, err := i.body.Read(p)
	if err == nil || err == io.EOF { // the server's own time does not count
		_ = i.conn.SetReadDeadline(time.Time{})
	}
	return n, err
}

// Body returns a request's whole body.
func Body(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := Upload(w, r, limit, r.Header.Get("Content-Encoding") == "gzip")
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(body, service.MaxBody+1))
	if err == nil && len(data) > service.MaxBody {
		if _, err := service.Bulky(r.Context()); err != nil {
			return nil, err
		}
		data, err = io.ReadAll(io.MultiReader(bytes.NewReader(data), body))
	}
	if err != nil {
		return nil, BadBody(err)
	}
	return data, nil
}

// Decode reads a client's JSON. None at all is an empty object.
func Decode[T any](data []byte) (value T, _ error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return value, nil
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, BadBody(err)
	}
	return value, nil
}

// Reply answers with JSON.
func Reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}
