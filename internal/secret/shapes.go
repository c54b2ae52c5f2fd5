package secret

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// shape is one of gitleaks's rules: the form of a credential that its issuer, or the name beside it, gives away.
type shape struct {
	ID          string
	Regex, Path string
	SecretGroup int
	Entropy     float64
	Keywords    []string
	Allowlists  []struct{ Regexes, Stopwords []string }

	compiled func() (pattern, allowed *regexp.Regexp)
}

type keyword struct {
	text  []byte
	shape *shape
}

// keywords are by their first two bytes. A pattern is compiled when its keyword is first met.
var keywords = sync.OnceValue(func() map[[2]byte][]keyword {
	var config struct{ Rules []*shape }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic("secret: gitleaks's rules cannot be read: " + err.Error())
	}
	all := map[[2]byte][]keyword{}
	for _, s := range config.Rules {
		// The generic rule takes ordinary code for keys. A client's id, or a key that is meant to be published, is no secret.
		if s.Path != "" || s.ID == "generic-api-key" || s.ID == privateKey || strings.HasSuffix(s.ID, "-client-id") || strings.Contains(s.ID, "-pub") {
			continue
		}
		s.compiled = sync.OnceValues(func() (*regexp.Regexp, *regexp.Regexp) {
			allowed := []string{ordinary}
			for _, list := range s.Allowlists {
				allowed = append(allowed, list.Regexes...)
			}
			return regexp.MustCompile(s.Regex), regexp.MustCompile("(?:" + strings.Join(allowed, ")|(?:") + ")")
		})
		for _, word := range s.Keywords {
			text := bytes.ToLower([]byte(word))
			all[[2]byte(text)] = append(all[[2]byte(text)], keyword{text, s})
		}
	}
	return all
})

const (
	privateKey = "private-key"
	// ordinary is what the rules take for a credential and is none: a placeholder, a method of s, which looks like an old
	// Vault token, and a piece of Base64 that is too short to be Square's.
	ordinary = `(?i:abcdefghij|0123456789|1234567890|xxxxx|00000000|example)|^s\.\w*[A-Z][a-z]{3}\w*[A-Z][a-z]{3}|^EAAA.{0,59}$`
	// lead is how far before a value its keyword may stand.
	lead = 160
	// maxShape bounds what a match can span.
	maxShape = 16 << 10
	minShape = 14
)

// shaped passes on the place and the kind of each credential of a known shape. It looks only around words that have a digit and a letter.
func shaped(text []byte, each func(start, end int, kind string)) {
	privateKeys(text, each)
	for start, end, covered := 0, 0, 0; start < len(text); start = end + 1 {
		var classes byte
		for end = start; end < len(text) && byteClass[text[end]] != 0; end++ {
			classes |= byteClass[text[end]]
		}
		if end-start < minShape || classes&(digit|letter) != digit|letter {
			continue
		}
		from := max(0, start-lead)
		from += bytes.LastIndexByte(text[from:start], '\n') + 1
		around := text[from:min(end+1, len(text))]
		for _, s := range candidates(around) {
			s.find(around, func(a, b int) {
				if from+b > covered {
					each(from+a, from+b, s.ID)
				}
			})
		}
		covered = end
	}
}

const digit, letter, punctuation = 1, 2, 4

var byteClass = func() (classes [256]byte) {
	for c := byte('!'); c <= '~'; c++ {
		switch {
		case '0' <= c && c <= '9':
			classes[c] = digit
		case 'a' <= c|0x20 && c|0x20 <= 'z':
			classes[c] = letter
		case !strings.ContainsRune("\"'`<>(){}[],;", rune(c)):
			classes[c] = punctuation
		}
	}
	return classes
}()

func candidates(text []byte) (found []*shape) {
	lower, all := bytes.ToLower(text), keywords()
	for i := range len(lower) - 1 {
		for _, k := range all[[2]byte(lower[i:])] {
			if bytes.HasPrefix(lower[i:], k.text) && !slices.Contains(found, k.shape) {
				found = append(found, k.shape)
			}
		}
	}
	return found
}

func (s *shape) find(text []byte, each func(start, end int)) {
	pattern, allowed := s.compiled()
	// The patterns want a quote or a space after a value, and a value may as well end a tag or a call.
	if n := len(text) - 1; byteClass[text[n]] == 0 && text[n] != '"' && text[n] != '\'' {
		text = text[:n]
	}
	for _, at := range pattern.FindAllSubmatchIndex(text, -1) {
		group := s.SecretGroup
		for n := 1; group == 0 && 2*n < len(at); n++ { // the first that holds enough to be the value
			if at[2*n+1]-at[2*n] >= minShape {
				group = n
			}
		}
		if group == 0 && strings.HasPrefix(s.ID, "curl-") {
			continue
		}
		start, end := at[2*group], at[2*group+1]
		if value := text[start:end]; entropy(value) > s.Entropy && !allowed.Match(value) && bytes.ContainsAny(value, "0123456789") && !Weak(string(value)) {
			each(start, end)
		}
	}
}

// entropy is Shannon's, in bits for each byte.
func entropy(text []byte) (bits float64) {
	var counts [256]int
	for _, c := range text {
		counts[c]++
	}
	for _, n := range counts {
		if share := float64(n) / float64(len(text)); n > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

var (
	keyHeader = regexp.MustCompile(`^-----BEGIN[ A-Z0-9_-]{0,100}PRIVATE KEY(?: BLOCK)?-----`)
	keyLine   = regexp.MustCompile(`[A-Za-z0-9+/]{8,}=*`)
)

// privateKeys passes on each line of a key by itself, so that the lines after it keep their numbers. The key need not be whole.
func privateKeys(text []byte, each func(start, end int, kind string)) {
	for at := 0; ; {
		i := bytes.Index(text[at:], []byte("-----BEGIN"))
		if i < 0 {
			return
		}
		header := len(keyHeader.Find(text[at+i:]))
		if at += i + max(header, 1); header == 0 {
			continue
		}
		body, _, _ := bytes.Cut(text[at:min(len(text), at+maxShape)], []byte("-----"))
		last, begun := 0, false
		for _, line := range keyLine.FindAllIndex(body, -1) {
			if line[0]-last > 120 || begun && line[0]-last > 48 {
				break
			}
			if begun = begun || line[1]-line[0] >= 60; begun {
				each(at+line[0], at+line[1], privateKey)
				last = line[1]
			}
		}
	}
}
