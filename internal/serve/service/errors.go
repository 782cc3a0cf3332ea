package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/jetable/jetable/internal/sandbox"
)

// A Kind is a class of refusal. Its value is the HTTP status that usually says it.
type Kind int

// The kinds. Clients try again after a 502 or a 503, so neither is among them.
const (
	Invalid      Kind = http.StatusBadRequest
	Unauthorized Kind = http.StatusUnauthorized
	// Forbidden is beyond the server's policy.
	Forbidden Kind = http.StatusForbidden
	NotFound  Kind = http.StatusNotFound
	// Conflict is a sandbox in the wrong state.
	Conflict    Kind = http.StatusConflict
	TooLarge    Kind = http.StatusRequestEntityTooLarge
	OverQuota   Kind = http.StatusTooManyRequests
	Internal    Kind = http.StatusInternalServerError
	Unsupported Kind = http.StatusNotImplemented
)

// An Error is a refusal whose message is fit for the client.
type Error struct {
	Kind    Kind   `json:"code"`
	Message string `json:"message"`
	// Code, unless it is empty, names the case for programs.
	Code string `json:"error_code,omitempty"`
	// Again says that the same request may succeed in a moment.
	Again bool `json:"-"`
	cause error
}

func again(err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		e.Again = true
	}
	return err
}

// Advise sets the headers by which the SDKs know when to try again.
func (e *Error) Advise(header http.Header) {
	if e.Again {
		header.Set("Retry-After", "1")
		header.Set("Should-Retry", "true")
	}
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// Errorf returns an *Error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// KindOf returns err's kind: Internal unless it is an *Error, and 0 for nil.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	if err == nil {
		return 0
	}
	return Internal
}

// Public returns what a client may be told of err. An error that is not an *Error
// may name the server's files or quote a console, so it goes to the log instead.
func (s *Service) Public(ctx context.Context, err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	reference := strings.ToLower(rand.Text()[:8])
	if ctx.Err() == nil {
		s.Log.Error("a request failed", "reference", reference, "error", err)
	}
	return &Error{Kind: Internal, Message: "the server could not do that; its log says why, under the reference " + reference}
}

// NoSandbox is the error for an ID that no sandbox has, or only another tenant's.
func NoSandbox(id string) error {
	return NotFound.Errorf("sandbox %.64q was not found; it may have been killed, or have timed out", id)
}

// NoSnapshot is the same for a snapshot.
func NoSnapshot(id string) error { return NotFound.Errorf("snapshot %.64q was not found", id) }

// NoTemplate is the same for a template, or an image that is not shared.
func NoTemplate(name string) error {
	return NotFound.Errorf("template %.64q was not found; it is %q, one of this key's own, or an image that the server's operator has shared", name, DefaultTemplate)
}

// IsPaused is the error for what only a running sandbox can do.
func IsPaused(id string) error {
	return &Error{Kind: Conflict, Message: "sandbox " + id + " is paused; connect to it to resume it", cause: sandbox.ErrNotRunning}
}
