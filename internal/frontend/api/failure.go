package api

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/remit/remit/internal/library"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// failure is the body of every error.
type failure struct {
	Error refusal `json:"error"`
}

// refusal has the cause and the way out together in its Message, and apart for a page.
type refusal struct {
	event.Failure
	Cause    string            `json:"cause,omitempty" jsonschema_description:"The message without the way out. It is absent if that names none."`
	Option   *fault.Option     `json:"option,omitempty"`
	Findings []library.Blocker `json:"findings,omitempty" jsonschema_description:"Those that keep a skill out of the library."`
}

func failureOf(err error) failure {
	f := fault.From(err)
	out := refusal{Failure: event.Failure{Code: f.Code, Message: f.Text()}}
	if f.Hint != "" {
		out.Cause, out.Option = f.Message, f.Option
	}
	if blocked, is := errors.AsType[*library.Blocked](err); is {
		out.Findings = blocked.Findings
	}
	return failure{out}
}

// statuses has the codes whose status their name does not give.
var statuses = map[int][]string{
	http.StatusUnauthorized:     {"unauthorized"},
	http.StatusForbidden:        {"forbidden", "origin_refused", "host_refused"},
	http.StatusMethodNotAllowed: {"method_not_allowed"},
	http.StatusConflict: {
		"run_busy", "run_open", "run_idle", "run_stopping", "run_at_rest", "run_foreign", "run_not_resumable", "turn_unfinished", "session_conflict",
		"approval_not_pending", "secret_too_late", "import_conflict", "import_incomplete", "home_in_use", "skill_changed", "agent_changed", "skill_granted",
	},
	http.StatusGone:                  {"run_removed"},
	http.StatusRequestEntityTooLarge: {"body_too_large"},
	http.StatusUnprocessableEntity:   {"idempotency_key_reused"},
	http.StatusTooManyRequests:       {"rate_limited"},
	http.StatusInternalServerError:   {"internal_error", "log_corrupt", "permission_denied", "home_unusable", "tokens_unreadable", "sandbox_failed"},
	http.StatusServiceUnavailable: {
		"log_unavailable", "log_unanswered", "lease_lost", "library_busy", "server_stopping", "sandbox_unavailable", "interrupted",
	},
	http.StatusInsufficientStorage: {"disk_full"},
}

func statusOf(code string) int {
	for status, codes := range statuses {
		if slices.Contains(codes, code) {
			return status
		}
	}
	switch {
	case strings.HasSuffix(code, "_not_found"):
		return http.StatusNotFound
	case strings.HasSuffix(code, "_exists"):
		return http.StatusConflict
	}
	return http.StatusBadRequest
}

func (c *call) fail(err error) {
	if c.w.failure = err; c.w.status != 0 {
		return // too late to tell the caller
	}
	body := failureOf(err)
	status := statusOf(body.Error.Code)
	switch status {
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", `Bearer realm="remit"`)
	case http.StatusTooManyRequests:
		c.w.Header().Set("Retry-After", "1")
	}
	_ = c.send(status, body) // the caller has gone
}
