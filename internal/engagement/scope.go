package engagement

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress"
)

type texts = list[yamlfile.Located[string]]

type scope struct {
	Allow, Deny, Opaque, Trust texts
	AllowFile                  texts `yaml:"allow_file"`
	DenyFile                   texts `yaml:"deny_file"`
	Headers                    map[string]yamlfile.Located[string]
	Upstream                   yamlfile.Located[string]
	Rate                       rate
	Window                     yamlfile.Located[window]
}

func (s *scope) event(src source, line int) (out *event.Scope, err error) {
	s = cmp.Or(s, &scope{})
	r := entryReader{source: src}
	out = &event.Scope{
		Allow: r.entries(s.Allow, s.AllowFile, egress.Allowed), Deny: r.entries(s.Deny, s.DenyFile, egress.Denied),
		Opaque: r.entries(s.Opaque, nil, egress.Opaque), Rate: float64(s.Rate),
	}
	if err := r.problems(); err != nil {
		return nil, err
	} else if len(out.Allow) == 0 {
		return nil, yamlfile.Invalid(src.name, line, `"scope" allows nothing`).WithHint(`list the hosts under "allow", or leave the scope out for no network`)
	}
	for _, entry := range out.Opaque {
		if !egress.Overlaps(entry, out.Allow) {
			return nil, yamlfile.Invalid(src.name, s.Opaque[0].Line, "%s is opaque, but is not in the scope", entry).WithHint(`list it under "allow" too`)
		}
	}
	if s.Upstream.Value != "" {
		if out.Upstream, err = egress.Upstream(s.Upstream.Value); err != nil {
			return nil, at(src.name, s.Upstream.Line, err)
		}
	}
	if out.Headers, err = agreedHeaders(src.name, s.Headers); err != nil {
		return nil, err
	}
	if out.Trust, err = trusted(src, s.Trust); err != nil {
		return nil, err
	}
	out.Window, err = s.Window.Value.event(src.name, s.Window.Line)
	return out, err
}

// entryReader goes on past an error, so that a long list is mended in one go.
type entryReader struct {
	source
	bad []error
}

var trailingComment = regexp.MustCompile(`(^|\s)#.*`)

func (r *entryReader) entries(typed, files texts, respell func(string) (string, error)) (all []string) {
	seen := map[string]bool{}
	add := func(file string, line int, text string) {
		if entry, err := respell(text); err != nil {
			r.bad = append(r.bad, at(file, line, err))
		} else if !seen[entry] {
			all, seen[entry] = append(all, entry), true
		}
	}
	for _, one := range typed {
		add(r.name, one.Line, one.Value)
	}
	for _, file := range files {
		data, err := r.read(file)
		text, badLine := textfile.Decode(data)
		if badLine > 0 {
			err = yamlfile.Invalid(file.Value, badLine, "it is not text in UTF-8").WithHint("save it as UTF-8")
		}
		if err != nil {
			r.bad = append(r.bad, err)
			continue
		}
		for i, line := range strings.Split(text, "\n") {
			if line = strings.TrimSpace(trailingComment.ReplaceAllString(line, "")); line != "" {
				add(file.Value, i+1, line)
			}
		}
	}
	return all
}

func (r *entryReader) problems() error {
	if len(r.bad) < 2 {
		return cmp.Or(r.bad...)
	}
	lines := []string{fmt.Sprintf("%d entries cannot be read:", len(r.bad))}
	for _, err := range r.bad {
		lines = append(lines, "  "+fault.From(err).Text())
	}
	return fault.New("scope_invalid", "%s", strings.Join(lines, "\n"))
}

// framing are the headers that say where a request goes and ends.
var framing = []string{"host", "content-length", "transfer-encoding", "connection", "upgrade"}

func agreedHeaders(file string, typed map[string]yamlfile.Located[string]) (all []event.Header, err error) {
	for _, name := range slices.Sorted(maps.Keys(typed)) {
		value := strings.TrimSpace(strings.ReplaceAll(typed[name].Value, "\u00a0", " "))
		switch invalid := func(cause string) *fault.Error {
			return yamlfile.Invalid(file, typed[name].Line, "the header %.60q %s", name, cause)
		}; {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) || value == "":
			return nil, invalid("cannot be sent as it is").WithHint("write NAME: value, on one line")
		case slices.Contains(framing, strings.ToLower(strings.ReplaceAll(name, "_", "-"))):
			return nil, invalid("belongs to each request").WithHint("leave it out")
		case strings.Contains(value, "${"):
			return nil, invalid("would be sent with its ${…} as it stands").WithHint(`give a credential under "secrets"`)
		}
		all = append(all, event.Header{Name: name, Value: value})
	}
	return all, nil
}

// trusted keeps only the certificates, since a file may have its key too.
func trusted(src source, files texts) (string, error) {
	var all []*x509.Certificate
	for _, file := range files {
		data, err := src.read(file)
		if err != nil {
			return "", err
		}
		text, _ := textfile.Decode(data)
		found, err := egress.Certificates([]byte(text))
		if len(found) == 0 && err == nil {
			found, err = x509.ParseCertificates(data) // DER, as Burp and Windows save one
		}
		if len(found) == 0 || err != nil {
			return "", yamlfile.Invalid(src.name, file.Line, "%.200s holds no certificate that can be read", file.Value).WithHint("save it as PEM or DER")
		}
		all = append(all, found...)
	}
	return string(egress.PEM(all)), nil
}

// at gives an error its place in the file.
func at(file string, line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", file, line, err)
}

// rate is requests a second.
type rate float64

var ratePattern = regexp.MustCompile(`^([0-9.]+)\s*(?:rps|(?:requests?|reqs?|connections?)?\s*(?:/|per|a|an)\s*(s|sec|second|m|min|minute|h|hr|hour))?$`)

func (r *rate) UnmarshalText(text []byte) error {
	if m := ratePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text)))); m != nil {
		if n, err := strconv.ParseFloat(m[1], 64); err == nil && n > 0 {
			*r = rate(n / map[byte]float64{'s': 1, 'm': 60, 'h': 3600}[(m[2] + "s")[0]])
			return nil
		}
	}
	return mustBe("a rate above zero", text, "write it like 10/s or 300 per minute")
}
