package envd

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

// transfer serves /files.
func (h *handler) transfer(w http.ResponseWriter, r *http.Request, id string) (err error) {
	query := r.URL.Query()
	signed := query.Has("signature")
	if signed { // a page that was given the URL may use it
		w.Header().Set("Access-Control-Allow-Origin", "*")
	}
	operation := "read"
	switch {
	case r.Method == http.MethodOptions && signed:
		w.Header().Set("Access-Control-Allow-Headers", "Content-Type, Content-Encoding, Range")
		w.WriteHeader(http.StatusNoContent)
		return nil
	case r.Method == http.MethodPost:
		operation = "write"
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return service.Kind(http.StatusMethodNotAllowed).Errorf("a file is read with GET and written with POST")
	}
	var s service.Sandbox
	if signed {
		s, err = h.signer(r, id, query, operation)
	} else {
		s, err = h.enter(r, id)
	}
	if err != nil {
		return err
	}
	guest, op := inside.Of(h.Backend, s.ID), wire.FileOp{Path: query.Get("path"), User: cmp.Or(query.Get("username"), s.Built.User, inside.User)}
	if operation == "read" {
		return guest.Download(w, r, op)
	}
	written, err := h.upload(w, r, guest, op)
	if err == nil {
		inside.Reply(w, http.StatusOK, written)
	}
	return err
}

// signer returns the sandbox whose token signed a URL, which need not name it.
func (h *handler) signer(r *http.Request, id string, query url.Values, operation string) (service.Sandbox, error) {
	// With a colon in a field, one signature would fit two requests.
	user, expiry := query.Get("username"), query.Get("signature_expiration")
	if strings.Contains(user, ":") {
		return service.Sandbox{}, service.Unauthorized.Errorf("%.64q cannot be a user", user)
	}
	if expiry != "" {
		if at, err := strconv.ParseInt(expiry, 10, 64); err != nil || at < time.Now().Unix() {
			return service.Sandbox{}, service.Unauthorized.Errorf("the signature has expired")
		}
		expiry = ":" + expiry
	}
	if len(query.Get("path")) > 4096 { // it is hashed for each sandbox, for a client that has shown nothing yet
		return service.Sandbox{}, service.Invalid.Errorf("the path is over 4096 bytes")
	}
	all, err := h.Backend.List(r.Context())
	given := strings.ReplaceAll(query.Get("signature"), " ", "+") // as one that was not escaped arrives
	for _, s := range all {
		sum := sha256.Sum256([]byte(query.Get("path") + ":" + operation + ":" + user + ":" + s.Token + expiry))
		if service.Same(given, "v1_"+base64.RawStdEncoding.EncodeToString(sum[:])) && s.Token != "" && (id == "" || id == s.ID) {
			s, err = h.Wake(r.Context(), s)
			return s, inside.Absent(err)
		}
	}
	return service.Sandbox{}, cmp.Or(err, service.Unauthorized.Errorf("the signature is not that of any sandbox for this request"))
}

type uploaded struct {
	Name     string            `json:"name"`
	Path     string            `json:"path"`
	Type     string            `json:"type"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

func (h *handler) upload(w http.ResponseWriter, r *http.Request, guest inside.Guest, op wire.FileOp) (written []uploaded, err error) {
	if op.Metadata, err = metadataOf(r.Header); err != nil {
		return nil, err
	}
	encoding := strings.ToLower(r.Header.Get("Content-Encoding"))
	if encoding != "" && encoding != "identity" && encoding != "gzip" {
		return nil, service.Invalid.Errorf("an upload can be compressed only with gzip")
	}
	body, err := inside.Upload(w, r, h.Limits.Upload, encoding == "gzip")
	if err != nil {
		return nil, err
	}
	write := func(op wire.FileOp, content io.Reader) error {
		if op.Path == "" {
			return noPath()
		}
		e, err := guest.Write(r.Context(), op, content)
		e.Path = e.Path[:min(len(e.Path), 4096)] // since many are held
		written = append(written, uploaded{path.Base(e.Path), e.Path, "file", op.Metadata})
		return err
	}
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind == "multipart/form-data" {
		err = eachFile(multipart.NewReader(body, parameters["boundary"]), op, write)
	} else {
		err = write(op, body)
	}
	return written, err
}

// eachFile writes a form's files. A path in the URL, which may be signed, admits only that one.
func eachFile(form *multipart.Reader, op wire.FileOp, write func(wire.FileOp, io.Reader) error) error {
	for files := 0; ; {
		part, err := form.NextPart()
		switch {
		case err == io.EOF && files > 0: // a wrapped one is an upload that was cut short
			return nil
		case err == io.EOF:
			return service.Invalid.Errorf(`the form has no part named "file"`)
		case err != nil:
			return inside.BadBody(err)
		case part.FormName() != "file":
			continue
		case op.Path != "" && files > 0:
			return service.Invalid.Errorf("a URL with a path takes one file")
		case files == inside.MaxFiles:
			return service.TooLarge.Errorf("an upload takes %d files at most", inside.MaxFiles)
		}
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")) // FileName would drop the folders
		one := op
		one.Path = cmp.Or(op.Path, disposition["filename"])
		if err := write(one, part); err != nil {
			return err
		}
		files++
	}
}

func metadataOf(header http.Header) (map[string]string, error) {
	const limit = 3 << 10 // ext4 keeps a file's attributes in one block
	metadata, size := map[string]string{}, 0
	for name, values := range header {
		if key, ok := strings.CutPrefix(strings.ToLower(name), "x-metadata-"); ok && key != "" {
			metadata[key] = values[0]
			size += len(key) + len(values[0]) + 24
		}
	}
	if size > limit {
		return nil, service.Invalid.Errorf("a file's metadata may take %d bytes, with 24 for each key", limit)
	}
	return metadata, nil
}
