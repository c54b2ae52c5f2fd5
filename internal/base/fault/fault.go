// Package fault is the shape of every error that a user or a model sees: a
// stable snake_case code, the cause, and the way out.
package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
)

// Error is a failure that a person can act on.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`        // the cause
	Hint    string `json:"hint,omitempty"` // the way out, if the cause does not make it plain
	// Option is set if the way out is to ask again with one.
	Option *Option `json:"option,omitempty"`
	cause  error
}

// Option is a choice of a request, which a terminal knows as a flag and a page as a control.
type Option struct {
	Name   string   `json:"name"`
	Values []string `json:"values,omitempty"`
	Advice string   `json:"advice" jsonschema_description:"The way out, with {} where the option is to be named."`
}

// New formats an Error as fmt.Errorf does, %w included.
func New(code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: err}
}

// WithHint returns a copy of e that names the way out.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint, hinted.Option = fmt.Sprintf(format, args...), nil
	return &hinted
}

// WithOption is WithHint for advice that has {} where it names an option. The Hint names it as a flag.
func (e *Error) WithOption(advice, name string, values ...string) *Error {
	flag := "--" + name
	hinted := e.WithHint("%s", strings.Replace(advice, "{}", strings.TrimSpace(flag+" "+strings.Join(values, " "+flag+" ")), 1))
	hinted.Option = &Option{name, values, advice}
	return hinted
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// Is makes errors of one code match, so that a package can export a sentinel.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Text is the cause and the way out, on one line.
func (e *Error) Text() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + "; " + e.Hint
}

// From gives any error a code. It keeps the context that wrapping added.
func From(err error) *Error {
	out := &Error{Code: "internal_error", Message: err.Error(), cause: err}
	var coded *Error
	if errors.As(err, &coded) {
		out.Code, out.Hint, out.Option = coded.Code, coded.Hint, coded.Option
	}
	switch {
	case out.Code != "disk_full" && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)):
		out.Code, out.Hint, out.Option = "disk_full", "free some space first", nil // whatever it made fail
	case coded != nil:
	case errors.Is(err, context.Canceled):
		out.Code = "interrupted"
	case errors.Is(err, syscall.EACCES), errors.Is(err, syscall.EPERM), errors.Is(err, syscall.EROFS):
		out.Code = "permission_denied"
	}
	return out
}

// Code returns the code of err, or "" for nil.
func Code(err error) string {
	if err == nil {
		return ""
	}
	return From(err).Code
}
