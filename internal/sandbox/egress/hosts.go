package egress

import (
	"net/netip"
	"path"
	"regexp"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// hosts are those of an entry: a name, in which "*" stands for any text, or a range of addresses.
type hosts struct {
	name        string
	first, last netip.Addr
}

const (
	localhost = "localhost"
	anyHost   = "*"
)

var (
	loopback = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

	toASCII   = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.VerifyDNSLength(true))
	validName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	// A resolver reads 127.1, 0x7f000001 and 010.0.0.1 as addresses, each in its own way.
	numeric  = regexp.MustCompile(`(^|\.)([0-9-]+|0x[0-9a-f]*)$`)
	fileName = regexp.MustCompile(`\.(txt|csv|tsv|lst|list|ya?ml|json)$`)
	lastPart = regexp.MustCompile(`^(\d+\.\d+\.\d+\.)(?:\*|(\d+)-(\d+))$`)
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

func parseHosts(text string, denied bool) (hosts, error) {
	if m := lastPart.FindStringSubmatch(text); m != nil && m[2] == "" {
		text = m[1] + "0/24"
	} else if m != nil {
		text = m[1] + m[2] + "-" + m[1] + m[3]
	}
	from, to, _ := strings.Cut(text, "-")
	_, first, okFirst := parseHost(from)
	_, last, okLast := parseHost(to)
	switch {
	case strings.Contains(text, "/"):
		return parseNetwork(text, denied)
	case okFirst && okLast && first.IsValid() && last.IsValid():
		if last.Less(first) || first.Is4() != last.Is4() {
			return hosts{}, unclear("its range does not go from a lower address to a higher one", "write it like 192.0.2.1-50")
		}
		return hosts{first: first, last: last}, nil
	case fileName.MatchString(text) && denied:
		return hosts{}, unclear("it is the name of a file", `name a file of entries under "deny_file"`)
	case fileName.MatchString(text):
		return hosts{}, unclear("it is the name of a file", `name a file of entries under "allow_file"`)
	case strings.Contains(text, "*"):
		return parseWildcard(strings.TrimSuffix(text, "."), denied)
	}
	name, addr, ok := parseHost(text)
	if !ok {
		return hosts{}, errNoHost
	}
	return hosts{name, addr, addr}, nil
}

var errNoHost = unclear("it is neither a host's name nor an address in its usual form", entryForms)

func parseNetwork(text string, denied bool) (hosts, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || prefix.Addr().Is4In6() {
		return hosts{}, unclear("it has a slash, but is not a network", "start a URL with its scheme; "+entryForms)
	}
	if masked := prefix.Masked(); masked != prefix && !denied {
		return hosts{}, unclear("it could mean one address or its whole network", "write %s or %s", prefix.Addr(), masked)
	}
	return hostsIn(prefix.Masked()), nil
}

func hostsIn(network netip.Prefix) hosts {
	ones := network.Addr().AsSlice()
	for bit := network.Bits(); bit < 8*len(ones); bit++ {
		ones[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(ones)
	return hosts{first: network.Addr(), last: last}
}

func parseWildcard(text string, denied bool) (hosts, error) {
	star := strings.LastIndex(text, "*")
	label, fixed, _ := strings.Cut(text[star:], ".")
	pattern := text[:star] + label
	domain, addr, ok := parseHost(fixed)
	switch {
	case fixed == "" && text != anyHost:
		return hosts{}, unclear("it would cover the domains of other owners", "give each domain an entry")
	case !ok || addr.IsValid() || !validName.MatchString(strings.ReplaceAll(pattern, "*", "x")):
		return hosts{}, errNoHost
	case !denied && (isRegistry(domain) || (pattern != "*" && !strings.Contains(domain, "."))):
		return hosts{}, unclear("it would cover the hosts of many owners", "name the client's own domain, as in *.shop.%s", domain)
	}
	return hosts{name: pattern + "." + domain}, nil
}

// isRegistry reports whether anyone can get a name below this one, as below co.uk or github.io.
func isRegistry(name string) bool {
	suffix, icann := publicsuffix.PublicSuffix(name)
	return suffix == name && (icann || strings.Contains(name, "."))
}

func (h hosts) String() string {
	if h.name != "" {
		return h.name
	} else if h.first == h.last {
		return h.first.String()
	}
	for bits := range h.first.BitLen() {
		if network := netip.PrefixFrom(h.first, bits).Masked(); hostsIn(network) == h {
			return network.String()
		}
	}
	return h.first.String() + "-" + h.last.String()
}

// exact reports whether it is one name, which can be looked up.
func (h hosts) exact() bool { return h.name != "" && !strings.Contains(h.name, "*") }

func (h hosts) hasName(name string) bool {
	matched, _ := path.Match(h.name, name) // its only special character is "*"
	return matched && name != ""
}

// hasAddress takes "localhost" to name the loopback addresses that it stands for.
func (h hosts) hasAddress(addr netip.Addr) bool {
	inRange := h.first.IsValid() && h.first.Compare(addr) <= 0 && addr.Compare(h.last) <= 0
	return inRange || h.name == anyHost || (h.name == localhost && (addr == loopback[0] || addr == loopback[1]))
}
