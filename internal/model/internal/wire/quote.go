package wire

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/remit/remit/internal/base/format"
)

const (
	maxQuoteRunes = 800
	// A shorter credential, such as the "x" given to a local server, is hidden
	// only where it stands alone: it is a part of too many words.
	minDistinctSecret = 8
	hidden            = "[hidden]"
)

// quote makes a server's words fit for an error: no credentials, no control
// characters, one line of bounded length.
func (s *Server) quote(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	for _, secret := range s.secrets() {
		if len(secret) >= minDistinctSecret {
			text = strings.ReplaceAll(text, secret, hidden)
		} else if alone, err := regexp.Compile(`(^|\W)` + regexp.QuoteMeta(secret) + `($|\W)`); err == nil {
			text = alone.ReplaceAllString(text, "${1}"+hidden+"${2}")
		}
	}
	return format.Shorten(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "), maxQuoteRunes)
}

// secrets lists the credentials in each spelling that a server may echo,
// longest first, so that hiding one never leaves the rest of another.
func (s *Server) secrets() []string {
	address := s.config.Address
	plain := []string{s.config.Key}
	if signed := s.signed.Load(); signed != nil {
		plain = append(plain, *signed...)
	}
	if user := address.User; user != nil {
		password, _ := user.Password()
		plain = append(plain, user.String(), user.Username(), password, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	for _, values := range address.Query() {
		plain = append(plain, values...)
	}
	var spellings []string
	for _, secret := range plain {
		if secret != "" {
			spellings = append(spellings, secret, url.QueryEscape(secret), strings.ReplaceAll(secret, "/", `\/`))
		}
	}
	spellings = slices.Compact(spellings)
	slices.SortStableFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	return spellings
}
