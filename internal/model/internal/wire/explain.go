package wire

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

// ErrContextFull is an Assembler's verdict on a reply that ran out of context.
var ErrContextFull = errors.New("context full")

// ErrNoRoute matches the error for a 404 that says nothing of a model, which
// more likely means a wrong path.
var ErrNoRoute = errors.New("or its address is wrong")

const hintLater = "resume the run when the server is well again"

// explain turns what went wrong into a fault, transient where another attempt
// may help. It wraps no cause, since those quote addresses and servers.
func (s *Server) explain(settings model.Settings, err error) error {
	var rejected *rejection
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	where, setting := s.Address(), s.config.AddressSetting
	switch {
	case errors.As(err, new(*fault.Error)): // of the credentials
		return fault.New(fault.Code(err), "%s", s.quote(err.Error())).WithHint("%s", fault.From(err).Hint)
	case errors.As(err, &rejected):
		return s.explainRejection(settings, rejected)
	case errors.Is(err, ErrContextFull):
		return contextFull(settings, "it ran out of room while it replied")
	case errors.Is(err, errTooLarge):
		return fault.New(model.CodeReplyTruncated, "the reply of %s was dropped for its size: the limits are %d MiB, %d calls, and %d MiB of stream",
			settings, maxReplyBytes>>20, maxParts, maxStreamBytes>>20).WithOption("set a limit on output tokens, or choose another model with {}", "model")
	case errors.Is(err, errWebPage):
		return fault.New(model.CodeRequestRejected, "%s answered with a web page, and not as a model server", where).WithHint("check %s", setting)
	case errors.Is(err, errStalled):
		return &model.Transient{Costly: true, Fault: fault.New(model.CodeUnavailable, "%s sent nothing of its reply for at least %s", where, s.idle).
			WithHint("if the model is that slow, raise %s", idleSetting)}
	case unreachable(err):
		f := fault.New(model.CodeUnreachable, "cannot reach the model server at %s: %s", where, s.quote(err.Error())).
			WithHint("start the server, or correct %s", setting)
		if s.answered.Load() { // so the address is right, and the network may only have faltered
			return &model.Transient{Costly: true, Fault: f}
		}
		return f
	default:
		return &model.Transient{Fault: fault.New(model.CodeUnavailable, "the reply from %s broke off: %s", where, s.quote(err.Error())).WithHint(hintLater)}
	}
}

// unreachable reports whether no conversation with the server could begin.
func unreachable(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ECONNRESET)
	}
	return errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(tls.RecordHeaderError)) || errors.Is(err, http.ErrSchemeMismatch)
}

// explainRejection reads the words before the status, since servers give the
// same cause under many statuses.
func (s *Server) explainRejection(settings model.Settings, r *rejection) error {
	said := strings.TrimSpace(fmt.Sprintf("%d %s", r.status, http.StatusText(r.status)))
	if r.inStream {
		said = "an error in place of its reply"
	}
	if message := s.quote(r.message); message != "" {
		said += ": " + message
	}
	where, setting := s.Address(), s.config.AddressSetting
	words := strings.ToLower(r.labels + r.message)
	limited := r.status == http.StatusTooManyRequests
	passing := limited || r.retry == "true" || r.status == http.StatusRequestTimeout || r.status == http.StatusConflict || r.status >= http.StatusInternalServerError
	switch {
	case r.status < http.StatusBadRequest:
		return fault.New(model.CodeRequestRejected, "%s redirects the request elsewhere (%s)", where, said).WithHint("set %s to the server's own address", setting)
	case policy.MatchString(r.labels):
		return model.Refusal(settings, policy.FindString(r.labels), s.quote(r.message))
	case r.status == http.StatusPaymentRequired, mentions(words, "insufficient_quota", "billing_hard_limit", "credit balance is too low", "insufficient balance"):
		return fault.New(model.CodeRequestRejected, "the account at %s has no credit or quota left (%s)", where, said).WithHint("add to it, then resume the run")
	case !limited && settings.Provider == "openai" && needsResponses.MatchString(words):
		return fault.New(model.CodeRequestRejected, "%s serves %s only by the Responses API (%s)", where, settings.Name, said).
			WithHint("use --model openai-responses/%s", settings.Name)
	case !limited && badReasoning.MatchString(words):
		return fault.New(model.CodeReasoningRejected, "%s rejected the reasoning that was sent back to %s (%s)", where, settings, said).
			WithOption("choose another model with {}", "model")
	case !limited && tooManyTools.MatchString(words):
		return model.TooManyTools("%s was offered more tools than it takes (%s)", settings, said)
	case !limited && (r.status == http.StatusRequestEntityTooLarge || fullContext.MatchString(words)),
		limited && mentions(words, "request too large for"): // for a whole minute's tokens, so no wait helps
		return contextFull(settings, said)
	case mentions(words, "model_not_found", "deploymentnotfound"), !passing && aboutMissingModel(words, r.status):
		return fault.New(model.CodeNotFound, "%s has no model %q (%s)", where, settings.Name, said).WithHint("%s", s.config.ModelHint)
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, !passing && mentions(words, "invalid_api_key", "api key not valid", "valid api key", "incorrect api key"):
		return fault.New(model.CodeAuthFailed, "%s denied access (%s)", where, said).WithHint("%s", s.config.KeyHint)
	case r.status == http.StatusNotFound:
		return fault.New(model.CodeNotFound, "%s has no model %q, %w (%s)", where, settings.Name, ErrNoRoute, said).
			WithHint("check %s, or %s", setting, s.config.ModelHint)
	case !passing && mentions(words, "does not support tools", "enable-auto-tool-choice", "--jinja"):
		return fault.New(model.CodeRequestRejected, "%s cannot call tools at %s (%s)", settings, where, said).
			WithHint("choose a model that can call tools, and turn tool calls on in its server")
	case limited:
		return r.passing(fault.New(model.CodeRateLimited, "%s limits the rate of requests (%s)", where, said).
			WithHint("resume the run later, or with fewer --workers"))
	case passing:
		return r.passing(fault.New(model.CodeUnavailable, "%s could not answer (%s)", where, said).WithHint(hintLater))
	default:
		return fault.New(model.CodeRequestRejected, "%s rejected the request for %s (%s)", where, settings, said).
			WithHint("check %s and the model's settings, or choose another model with --model", setting)
	}
}

// passing makes f transient, unless the server has said that no attempt will help.
func (r *rejection) passing(f *fault.Error) error {
	if r.retry == "false" {
		return f
	}
	return &model.Transient{After: r.after, Fault: f}
}

func contextFull(settings model.Settings, said string) error {
	return fault.New(model.CodeContextFull, "the conversation does not fit the context of %s (%s)", settings, said).
		WithOption("split the task, or choose a model with a larger context with {}", "model")
}

// What servers say, in lower case.
var (
	fullContext = regexp.MustCompile(`context_length_exceeded|exceed_context_size|(prompt|input) (is )?too long|maximum prompt length|input token count|` +
		`exceeded model token limit|prompt token count .* exceeds|prompt exceeds max|reduce the length of the messages|max_new_tokens. must be <=|range of input length|` +
		`(exceed|maximum|longer|greater|too long|overflow).*context[ _](length|window|size|limit)|context[ _](length|window|size|limit).*(exceed|maximum|longer|too long|overflow)`)
	badReasoning   = regexp.MustCompile(`invalid_encrypted_content|signature.*thinking|thinking.*(signature|cannot be modified)|thought.signature|of type 'reasoning'|id 'rs_`)
	needsResponses = regexp.MustCompile(`v1/responses|responses (api|endpoint)`)
	tooManyTools   = regexp.MustCompile(`'tools': array too long|too many tools|available_tools_limit_exceeded|maximum number of (tools|functions)`)
	// policy matches the code of a refusal that a retry would only repeat.
	policy = regexp.MustCompile(`\w+_policy\w*|content_filter`)
)

func aboutMissingModel(words string, status int) bool {
	if status == http.StatusNotFound {
		return strings.Contains(words, "model")
	}
	return mentions(words, "invalid model", "unknown model", "not a valid model", "model not exist", "model not found", "no such model",
		"model identifier is invalid", "inference profile", "supported api model names")
}

func mentions(words string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
}
