package secret

import (
	"regexp"
	"strings"
)

var (
	// reference is a value that names another: a variable, a template's field, or a blank to fill in.
	reference = regexp.MustCompile(`^\$[A-Za-z_]\w*$|\$\{|\$\(|\{\{|^<.*>$|^%\w+%$|^\[secret:|\.\.\.`)
	weakWords = regexp.MustCompile(`(?i)change[-_ ]?(me|it|this)|pass(word|wd|w0rd|phrase)?|p@ssw[o0]rd|secret|example|sample|dummy|fake|placeholder|default|` +
		`admin(istrator)?|root|test(ing)?|dev(elopment)?|local(host)?|demo|your|here|insert|replace|api|key|token|access|value|user|guest|` +
		`postgres(ql)?|mysql|mariadb|mongo(db)?|redis|minio|docker|qwerty|letmein|welcome|hunter|todo|none|null|undefined|true|false|x{3,}|\b(my|a|the|not|is|to|be|in)\b|` +
		`0?12345?6?7?8?9?0?|abc(def?)?`)
	plainWord = regexp.MustCompile(`^(?:[a-z]{1,11}|[A-Z]{1,11}|\d{1,8})$`)
)

// Weak reports whether a value is plainly no secret, such as "changeme". One that a program really uses is a finding, and must be readable.
func Weak(value string) bool {
	if substance(value) < minBytes || reference.MatchString(value) || plainWord.MatchString(value) {
		return true
	}
	rest := strings.NewReplacer("_", " ", "-", " ", ".", " ", "!", " ").Replace(value)
	left := weakWords.ReplaceAllString(rest, "")
	return left != rest && substance(left) < 4
}

var (
	secretName = regexp.MustCompile(`(?i)(secret|token|passw(or)?d|passphrase|credentials?|(api|access|private|account|master|signing|encryption|app)[-_.]?key|(^|[-_.])(key|pass|auth|salt)|[-_.]pwd)($|[-_.])`)
	publicName = regexp.MustCompile(`(?i)public|publishable|[-_.](file|path|dir|url|uri|host|name|user(name)?|id|type|header|endpoint|domain|method|mode|provider|algorithm|ttl|timeout|length|prefix|enabled|sock|expir\w*)$`)
)

// IsCredential reports whether a setting of that name and value is one.
func IsCredential(name, value string) bool {
	isPlace := strings.HasPrefix(value, "/") && strings.Count(value, "/") > 1 && !strings.ContainsAny(value, "+=") || strings.HasPrefix(value, "./") || strings.Contains(value, "://")
	return secretName.MatchString(name) && !publicName.MatchString(name) && !isPlace && !Weak(value)
}

var literal = regexp.MustCompile("\"[^\"\\s]{8,}\"|'[^'\\s]{8,}'|[=:] *[^\"'\\s(\\[]{8,} *$")

// WithoutLiterals masks each value in a line that is known to have a credential. Names, markers and weak values stay.
func WithoutLiterals(line string) string {
	var out strings.Builder
	done := 0
	for _, at := range literal.FindAllStringIndex(line, -1) {
		value := strings.Trim(line[at[0]:at[1]], `"'=: `)
		isName := strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" || strings.HasPrefix(strings.TrimLeft(line[at[1]:], " ]"), ":") || strings.HasPrefix(line[at[1]:], "]")
		if start := at[0] + strings.Index(line[at[0]:], value); !isName && !Weak(value) && !strings.Contains(value, "[secret:") {
			out.WriteString(line[done:start] + hit{label: labelOf("literal", len(value))}.marker())
			done = start + len(value)
		}
	}
	return out.String() + line[done:]
}
