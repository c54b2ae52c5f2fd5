package modeltest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/remit/remit/internal/model"
)

// seal is what a signature holds. It holds all that its check needs, so one
// Server can check another's.
type seal struct {
	Issuer string
	Of     string  // a digest of the thought, or the id of its item
	Prefix *prefix `json:",omitempty"` // what the thought is bound to
	After  string  `json:",omitempty"` // a digest of the signature before it
	Phase  string  `json:",omitempty"` // of the message that follows it
}

// prefix is a conversation up to some message, as digests.
type prefix struct{ System, Tools, Messages string }

func digest(texts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", texts))
	return fmt.Sprintf("%x", sum[:8])
}

func (s seal) String() string {
	text := toJSON(s)
	return base64.StdEncoding.EncodeToString([]byte(digest(text) + " " + text))
}

// unseal gives the zero seal for a signature that no Server made.
func unseal(signature string) (s seal) {
	decoded, err := base64.StdEncoding.Strict().DecodeString(signature)
	if sum, text, _ := strings.Cut(string(decoded), " "); err == nil && sum == digest(text) {
		_ = json.Unmarshal([]byte(text), &s) // String wrote it
	}
	return s
}

func startOf(req model.Request) prefix {
	return prefix{System: digest(req.System), Tools: digest(canonical(toJSON(req.Tools)))}
}

// add leaves out the message's thinking, which is no part of a prefix.
func (p *prefix) add(m model.Message) {
	parts := []string{p.Messages, string(m.Role), m.Text, m.CallID, fmt.Sprint(m.IsError)}
	for _, call := range m.Calls {
		parts = append(parts, call.ID, call.Name, canonical(call.Arguments))
	}
	p.Messages = digest(parts...)
}

func prefixOf(req model.Request) prefix {
	p := startOf(req)
	for _, message := range req.Messages {
		p.add(message)
	}
	return p
}

// binds is also true of a Claude that is not known, as it is of each new one.
func (x *exchange) binds() bool { return x.traits.binds || x.traits.family == "" }

// signThinking signs the next block of Claude's reply.
func (x *exchange) signThinking(text string) string {
	s := seal{Issuer: claude, Of: digest(text), After: digest(x.lastThought)}
	if x.binds() {
		s.Prefix = new(prefixOf(x.req))
	}
	x.lastThought = s.String()
	return x.lastThought
}

// checkThinking holds Claude's thinking to its signatures. The blocks must be an
// unbroken run of those that were given, each behind the prefix that it had. It
// is stricter than Anthropic, which drops unchecked what a model cannot read.
func (x *exchange) checkThinking() error {
	now, turn := startOf(x.req), 0
	for i, message := range x.req.Messages {
		if i > 0 && (message.Role == model.RoleAssistant || x.req.Messages[i-1].Role == model.RoleAssistant) {
			turn++
		}
		for _, part := range message.Reasoning {
			at, s := fmt.Sprintf("messages.%d.content.%d", turn, part.Position), unseal(part.Signature)
			switch changed := x.change(s, now); {
			case s.Issuer == "" && x.generic(): // the test's own signature, which issued knows
			case s.Issuer != claude || s.Of != digest(part.Text):
				return failed(http.StatusBadRequest, upstream, "%s: Invalid `signature` in `thinking` block", at)
			case changed != "":
				return failed(http.StatusBadRequest, upstream, "%s: Invalid `signature` in `thinking` block. The block is bound to a different conversation. "+
					"Remove the block. %s", at, changed)
			default:
				x.lastThought = part.Signature
			}
		}
		now.add(message)
	}
	return nil
}

// change says what differs from when a block was signed, if anything does.
func (x *exchange) change(s seal, now prefix) string {
	switch {
	case s.Prefix == nil || !x.binds():
		return ""
	case s.Prefix.System != now.System:
		return "The `system` prompt differs from the one this block was created with."
	case s.Prefix.Tools != now.Tools:
		return "The `tools` list differs from the one this block was created with."
	case s.Prefix.Messages != now.Messages:
		return "The messages before this block differ from those it was created with."
	case x.lastThought != "" && s.After != digest(x.lastThought):
		return "The thinking block before this one is not the one it was created with."
	default:
		return ""
	}
}
