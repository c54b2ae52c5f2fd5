package egress

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/remit/remit/internal/base/fault"
)

// entry is one line of a scope: a name, the names below one, or addresses, on some ports.
type entry struct {
	name     string
	below    bool
	prefix   netip.Prefix
	from, to uint16 // both 0 for every port
}

// Allowed returns the one spelling of an entry of "allow", as a person typed it.
func Allowed(typed string) (string, error) { return respell(typed, false) }

// Denied is Allowed for an entry of "deny". There a URL with no port stands for
// every port of its host: where an exclusion is in doubt, it is the wider one.
func Denied(typed string) (string, error) { return respell(typed, true) }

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

const entryForms = "write it like shop.example, *.shop.example:443, 192.0.2.0/24, [2001:db8::1]:8000-8100 or https://shop.example"

var schemePorts = map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}

func parseEntry(typed string, denied bool) (e entry, err error) {
	text := strings.ToLower(strings.TrimSpace(typed))
	scheme, rest, isURL := strings.Cut(text, "://")
	if isURL {
		text = rest
	}
	text = strings.TrimSuffix(text, "/")
	if strings.ContainsAny(text, "@?#\\") || (isURL && strings.Contains(text, "/")) {
		return e, unclear("a scope holds whole hosts and ports, not paths, queries or accounts", "leave that part out, if all of the host is meant")
	}
	host, ports, hasPorts := splitPorts(text)
	if isURL && !hasPorts && !denied {
		if ports, hasPorts = schemePorts[scheme]; !hasPorts {
			return e, unclear("the port of its scheme is not known", "write HOST:PORT")
		}
	}
	if hasPorts && ports != "*" {
		if e.from, e.to, err = parsePorts(ports); err != nil {
			return e, err
		}
	}
	return e, e.parseHost(host, denied)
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

func (e *entry) parseHost(host string, denied bool) (err error) {
	if strings.Contains(host, "/") {
		if e.prefix, err = netip.ParsePrefix(host); err != nil || e.prefix.Addr().Is4In6() {
			return unclear("it has a slash, but is not a network", "a scope holds no paths; "+entryForms)
		}
		if masked := e.prefix.Masked(); masked != e.prefix && !denied {
			return unclear("it could mean one address or its whole network", "write %s or %s", e.prefix.Addr(), masked)
		}
		e.prefix = e.prefix.Masked()
		return nil
	}
	host, e.below = strings.CutPrefix(host, "*.")
	name, addr, ok := parseHost(host)
	switch {
	case !ok || (e.below && addr.IsValid()):
		return unclear("it is neither a host's name nor an address in its usual form", entryForms)
	case addr.IsValid():
		e.prefix = netip.PrefixFrom(addr, addr.BitLen())
	case e.below && !denied && isRegistry(name):
		return unclear("it would cover the hosts of many owners", "name the client's own domain, as in *.shop.%s", name)
	}
	e.name = name
	return nil
}

// isRegistry reports whether anyone can get a name below this one, as below co.uk or github.io.
func isRegistry(name string) bool {
	suffix, icann := publicsuffix.PublicSuffix(name)
	return suffix == name && (icann || strings.Contains(name, "."))
}

var (
	toASCII   = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.VerifyDNSLength(true))
	validName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	// A resolver reads 127.1, 0x7f000001 and 010.0.0.1 as addresses, each in its own way.
	numeric = regexp.MustCompile(`(^|\.)([0-9-]+|0x[0-9a-f]*)$`)
)

// parseHost reads a name or an address. Scopes and requests both go through it, so they cannot disagree.
func parseHost(host string) (name string, addr netip.Addr, ok bool) {
	host = strings.TrimSuffix(host, ".")
	if addr, err := netip.ParseAddr(host); err == nil {
		return "", addr.Unmap(), addr.Zone() == ""
	}
	name, err := toASCII.ToASCII(host)
	return name, netip.Addr{}, err == nil && validName.MatchString(name) && !numeric.MatchString(name)
}

func (e entry) String() string {
	host := e.name
	switch {
	case e.below:
		host = "*." + host
	case e.prefix.IsSingleIP():
		host = e.prefix.Addr().String()
	case e.prefix.IsValid():
		host = e.prefix.String()
	}
	if e.from == 0 {
		return host
	}
	if e.prefix.Addr().Is6() {
		host = "[" + host + "]"
	}
	if e.from == e.to {
		return fmt.Sprintf("%s:%d", host, e.from)
	}
	return fmt.Sprintf("%s:%d-%d", host, e.from, e.to)
}

func (e entry) hasPort(port uint16) bool { return e.from == 0 || (e.from <= port && port <= e.to) }

func (e entry) hasName(name string) bool {
	if e.below {
		return strings.HasSuffix(name, "."+e.name)
	}
	return name != "" && name == e.name
}

// hasAddress takes "localhost" to name the loopback addresses that it stands for.
func (e entry) hasAddress(addr netip.Addr) bool {
	return e.prefix.Contains(addr) || (e.hasName(localhost) && (addr == loopback[0] || addr == loopback[1]))
}

const localhost = "localhost"

var loopback = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
