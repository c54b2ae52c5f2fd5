package model

import (
	"time"

	"github.com/remit/remit/internal/base/fault"
)

// The codes with which choosing or asking a model fails.
const (
	CodeInvalid           = "model_invalid"
	CodeKeyMissing        = "model_key_missing"
	CodeAuthFailed        = "model_auth_failed"
	CodeNotFound          = "model_not_found"
	CodeUnreachable       = "model_unreachable"
	CodeContextFull       = "model_context_full"
	CodeRequestRejected   = "model_request_rejected"
	CodeRateLimited       = "model_rate_limited"
	CodeUnavailable       = "model_unavailable"
	CodeEmptyReply        = "model_empty_reply"
	CodeReplyTruncated    = "model_reply_truncated"
	CodeReasoningRejected = "model_reasoning_rejected"
	CodeTooManyTools      = "model_too_many_tools"
	CodeRefused           = "model_refused"
)

// Transient is how a Client tells Ask that the same request may yet succeed.
// Ask retries no other error.
type Transient struct {
	Fault  *fault.Error
	After  time.Duration // the wait that the server asked for, if any
	Costly bool          // the attempt took much time or many tokens, so few are made
	Begun  bool          // the model had begun its work, which is paid for
}

func (t *Transient) Error() string { return t.Fault.Error() }

func (t *Transient) Unwrap() error { return t.Fault }
