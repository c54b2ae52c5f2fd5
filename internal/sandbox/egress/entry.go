package egress

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

// entry is one line of a scope: some hosts, on some ports, and perhaps only some of their requests.
type entry struct {
	hosts
	from, to uint16 // both 0 for every port
	requests
}

// Allowed returns the one spelling of an entry of "allow", as a person typed it.
func Allowed(typed string) (string, error) { return respell(typed, false) }

// Denied is Allowed for an entry of "deny". Where an exclusion is in doubt it is the wider
// one, so a URL with no port stands for every port of its host, and a path alone for every host.
func Denied(typed string) (string, error) { return respell(typed, true) }

// Opaque is Allowed for an entry whose connections are not looked into.
func Opaque(typed string) (string, error) {
	if e, err := parseEntry(typed, false); err == nil && e.partial() {
		return "", fault.New("scope_invalid", "%.200q names requests, which an opaque connection does not show", typed).WithHint("write HOST:PORT")
	}
	return Allowed(typed)
}

const inClear = "http://"

// SecretHost is Allowed for an entry to which a secret may go. It keeps an "http://".
func SecretHost(typed string) (string, error) {
	entry, err := Allowed(typed)
	if err == nil && strings.HasPrefix(strings.ToLower(strings.TrimSpace(typed)), inClear) {
		return inClear + entry, nil
	}
	return entry, err
}

func respell(typed string, denied bool) (string, error) {
	e, err := parseEntry(typed, denied)
	if err != nil {
		f := fault.From(err)
		return "", fault.New("scope_invalid", "%.200q cannot be read: %s", typed, f.Message).WithHint("%s", f.Hint)
	}
	return e.String(), nil
}

func unclear(cause, hint string, args ...any) error {
	return fault.New("scope_invalid", "%s", cause).WithHint(hint, args...)
}

const entryForms = "write it like shop.example, *.shop.example:443, 192.0.2.0/24, 192.0.2.1-50, [2001:db8::1]:8000-8100 or https://shop.example/api/"

var (
	schemePorts = map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}
	withMethod  = regexp.MustCompile(`^((?i:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE)|[A-Z]{3,})\s+(\S+)$`)
	withScheme  = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://(.*)$`)
	// network is an address and what could be the length of a prefix, and so is no path unless a scheme says so.
	network = regexp.MustCompile(`^(?:[0-9.]+|\[?[0-9A-Fa-f.]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*\]?)/[0-9]+(?:$|[]:/?#])`)
)

func parseEntry(typed string, denied bool) (e entry, err error) {
	text, scheme := strings.TrimSpace(typed), ""
	if m := withMethod.FindStringSubmatch(text); m != nil {
		e.method, text = strings.ToUpper(m[1]), m[2]
	}
	if m := withScheme.FindStringSubmatch(text); m != nil {
		scheme, text = strings.ToLower(m[1]), m[2]
	}
	if len(strings.Fields(text)) != 1 {
		return e, unclear("it is not one word", "give each entry a line of its own; "+entryForms)
	}
	if end := strings.IndexAny(text, "/?#"); end >= 0 && (scheme != "" || !network.MatchString(text)) {
		if text[end] == '#' { // a placeholder in the name, more likely than a fragment
			return e, unclear(`its host has a "#"`, entryForms)
		}
		if err := e.parseRequests(text[end:], denied); err != nil {
			return e, err
		}
		text = text[:end]
	}
	if strings.Contains(text, "@") {
		return e, unclear("a scope holds no accounts", `leave that part out, and give a login under "secrets"`)
	}
	host, ports, hasPorts := splitPorts(strings.ToLower(strings.TrimSuffix(text, "/")))
	if scheme != "" && !hasPorts && !denied {
		if ports, hasPorts = schemePorts[scheme]; !hasPorts {
			return e, unclear("the port of its scheme is not known", "write HOST:PORT")
		}
	}
	if hasPorts && ports != "*" {
		if e.from, e.to, err = parsePorts(ports); err != nil {
			return e, err
		}
	}
	if denied && e.partial() && (host == "" || host == anyHost) {
		e.name = anyHost
		return e, nil
	}
	if e.hosts, err = parseHosts(host, denied); err == nil && e.partial() && e.first != e.last {
		err = unclear("it names requests to many addresses", "give each address an entry")
	}
	return e, err
}

// splitPorts takes a bare IPv6 address to have no port.
func splitPorts(text string) (host, ports string, found bool) {
	if inner, rest, closed := strings.Cut(text, "]"); closed && strings.HasPrefix(inner, "[") {
		bits, ports, found := strings.Cut(rest, ":")
		return inner[1:] + bits, ports, found
	}
	if i := strings.LastIndex(text, ":"); i >= 0 && (strings.Count(text, ":") == 1 || strings.Contains(text[:i], "/")) {
		return text[:i], text[i+1:], true
	}
	return text, "", false
}

func parsePorts(text string) (from, to uint16, err error) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	a, errA := strconv.ParseUint(first, 10, 16)
	b, errB := strconv.ParseUint(last, 10, 16)
	if errA != nil || errB != nil || a == 0 || a > b {
		return 0, 0, unclear("its port is neither a number from 1 to 65535 nor a range of them", "write :443 or :8000-8100, and an entry for each further port")
	}
	return uint16(a), uint16(b), nil
}

func (e entry) String() string {
	host, ports := e.hosts.String(), ""
	switch {
	case e.from != e.to:
		ports = fmt.Sprintf(":%d-%d", e.from, e.to)
	case e.from != 0:
		ports = fmt.Sprintf(":%d", e.from)
	case e.target != "" && network.MatchString(host+e.target):
		ports = ":*"
	}
	if e.first.Is6() && ports+e.target != "" {
		host = "[" + host + "]"
	}
	return strings.TrimSpace(e.method + " " + host + ports + e.target)
}

func (e entry) hasPort(port uint16) bool { return e.from == 0 || (e.from <= port && port <= e.to) }
