package finding

import (
	"cmp"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/remit/remit/eventlog/event"
)

// Place is where a flaw is: at lines of a file, at an address, or somewhere that has only a name.
type Place struct {
	Where     string
	Line, End int
	Host      string // of an address, with its port if it names one
	Path      string // at that host
}

// InWorkspace takes the workspace's own folder off a path.
func InWorkspace(path string) string {
	for _, prefix := range []string{"/workspace/", "$WORKSPACE/", "${WORKSPACE}/", "./"} {
		path = strings.TrimPrefix(path, prefix)
	}
	return path
}

var (
	linePattern = regexp.MustCompile(`(?i)^(.+?)(?::|#L|,? \(?lines? )(\d{1,9})(?:[-–] ?L?(\d{1,9}))?(?:[-–:,] ?L?\d+)*\)?(?: \(.*\))?$`)
	urlPattern  = regexp.MustCompile(`(?i)\b[a-z][a-z\d]*://\S+`)
)

// Lines reads a place as a file, whatever its name looks like.
func Lines(place string) Place {
	m := linePattern.FindStringSubmatch(place)
	if m == nil || strings.Contains(place, "://") {
		return Place{Where: place}
	}
	line, _ := strconv.Atoi(m[2]) // at most nine digits
	end, _ := strconv.Atoi(m[3])
	return Place{Where: m[1], Line: line, End: max(line, end)}
}

// Locate reads a place. After a host, a number is a port.
func Locate(place string) Place {
	address, err := url.Parse(cmp.Or(urlPattern.FindString(place), "//"+place))
	if err == nil && address.Host != "" && (address.Scheme != "" || isHost(address.Hostname()) && (address.Port() != "" || Lines(place).Line == 0)) {
		return Place{Where: place, Host: strings.ToLower(address.Host), Path: address.Path}
	}
	return Lines(place)
}

// fileEndings are those that are top-level domains too.
var fileEndings = strings.Fields("ac am as bz cc cs fish in java md mk ml mm mo pl pm properties ps py rs sc sh so st sv tf zip")

func isHost(name string) bool {
	ending := strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))
	_, notAddress := netip.ParseAddr(name)
	_, known := publicsuffix.PublicSuffix(ending)
	return notAddress == nil || name == "localhost" || known && !slices.Contains(fileEndings, ending) ||
		slices.Contains([]string{"example", "test", "invalid", "local", "internal", "localhost"}, ending) && !strings.HasPrefix(name, ".") && !strings.Contains(name, ".env")
}

var variable = regexp.MustCompile(`(?i)^(\d+|[\da-f-]{16,}|[{<:].*)$`)

// Template is a URL's path with {id} for each part that looks like one.
func Template(path string) string {
	parts := strings.Split(strings.TrimRight(path, "/"), "/")
	for i, part := range parts {
		if variable.MatchString(part) {
			parts[i] = "{id}"
		}
	}
	return cmp.Or(strings.Join(parts, "/"), "/")
}

// Fingerprint stays the same when a flaw is worded anew, or its line moves. It is made of the
// kind of flaw, and of the file and the line's text, or the host and the path.
func Fingerprint(w event.Wording, evidence []event.Evidence) string {
	at, line := Locate(w.Place), ""
	where := at.Where
	if at.Host != "" {
		where = at.Host + Template(at.Path)
	}
	for _, e := range slices.Backward(evidence) {
		if lines, n := strings.Split(e.Quote, "\n"), at.Line-e.Line; e.Kind == event.InFile && e.Path == at.Where && n >= 0 && n < len(lines) {
			line = squeeze(lines[n])
		}
	}
	if line == "" && at.Line > 0 {
		line = strconv.Itoa(at.Line)
	}
	kind := cmp.Or(w.CWE, w.OWASP)
	if kind == "" && line == "" { // nothing else tells it from another flaw there
		kind = words(w.Title)
	}
	return event.Digest([]byte(kind + "\x00" + where + "\x00" + line))[:32]
}
