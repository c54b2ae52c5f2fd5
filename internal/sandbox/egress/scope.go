// Package egress holds connections and requests to a scope.
//
// A Guard resolves a name once, checks each address, has the attempt stored, and
// only then connects to the very address that it checked. A name that the scope
// does not allow is never looked up, so a lookup cannot carry anything out.
package egress

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// scope is an event.Scope, parsed. It never changes.
type scope struct {
	allow, deny, opaque []entry
	window              window
}

func parseScope(s event.Scope) (out scope, err error) {
	parse := func(all []string, denied bool) (entries []entry) {
		for _, typed := range all {
			e, bad := parseEntry(typed, denied)
			entries, err = append(entries, e), errors.Join(err, bad)
		}
		return entries
	}
	out.window, err = parseWindow(s.Window)
	out.allow, out.deny, out.opaque = parse(s.Allow, false), parse(s.Deny, true), parse(s.Opaque, false)
	return out, err
}

// Target is a host, by its name or by its address alone, and a port. A name that only an upstream proxy can look up has no address.
type Target struct {
	Name string
	Addr netip.Addr
	Port uint16
}

// Host is its name, or else its address.
func (t Target) Host() string { return cmp.Or(t.Name, t.Addr.String()) }

func (t Target) String() string { return net.JoinHostPort(t.Host(), strconv.Itoa(int(t.Port))) }

// Refusal is why something is out of scope.
type Refusal struct {
	cause *fault.Error
	Rule  string // the entry that decided, if one did
}

func (r *Refusal) Error() string { return r.cause.Error() }
func (r *Refusal) Unwrap() error { return r.cause }

func (r *Refusal) orNil() error {
	if r == nil {
		return nil
	}
	return r
}

func refuse(code, rule, format string, args ...any) *Refusal {
	return &Refusal{fault.New(code, format, args...).WithHint("the refusal is recorded; do not look for another way there"), rule}
}

func find(entries []entry, port uint16, match func(entry) bool) (string, bool) {
	i := slices.IndexFunc(entries, func(e entry) bool { return e.hasPort(port) && match(e) })
	if i < 0 {
		return "", false
	}
	return entries[i].String(), true
}

// admitName decides what can be decided before a lookup.
func (s scope) admitName(t Target, now time.Time) *Refusal {
	named := func(e entry) bool { return e.hasName(t.Name) }
	if rule, denied := find(s.deny, t.Port, func(e entry) bool { return !e.partial() && named(e) }); denied {
		return refuse("scope_denied", rule, "%s is excluded from the scope", t.Name)
	}
	if _, allowed := find(s.allow, t.Port, named); !allowed && t.Name != "" && t.Name != localhost {
		return refuse("scope_refused", "", "%s, port %d, is not in the scope", t.Name, t.Port)
	}
	if !s.window.open(now) {
		return refuse("scope_closed", "", "the scope's time window is closed")
	}
	return nil
}

// admit decides on a target with its address, and returns the entry that allows it.
func (s scope) admit(t Target, now time.Time) (rule string, refused *Refusal) {
	if refused := s.admitName(t, now); refused != nil {
		return "", refused
	}
	inner := embedded(t.Addr)
	if rule, denied := find(s.deny, t.Port, func(e entry) bool { return !e.partial() && (e.hasAddress(t.Addr) || e.hasAddress(inner)) }); denied {
		return "", refuse("scope_denied", rule, "%s is excluded from the scope", t.Addr)
	}
	if within(never, t.Addr).IsValid() || within(never, inner).IsValid() {
		return "", refuse("scope_refused", "", "%s is not the address of one host", t.Addr)
	}
	if near := within(nearby, inner); near.IsValid() {
		rule, named := find(s.allow, t.Port, func(e entry) bool {
			return e.hasAddress(inner) && (e.name != "" || near.Contains(e.first) && near.Contains(e.last))
		})
		if !named {
			return "", refuse("scope_refused", "", "%s, port %d, is a loopback, link-local or metadata address that no rule names", t.Addr, t.Port)
		}
		return rule, nil
	}
	if rule, allowed := find(s.allow, t.Port, func(e entry) bool { return e.hasName(t.Name) || e.hasAddress(t.Addr) }); allowed {
		return rule, nil
	}
	return "", refuse("scope_refused", "", "%s, port %d, is not in the scope", t.Addr, t.Port)
}

var (
	// nearby is this machine, its link, and where clouds serve a machine's credentials.
	nearby = prefixes("127.0.0.0/8", "::1/128", "169.254.0.0/16", "fe80::/10", "fd00:ec2::254/128", "100.100.100.200/32", "168.63.129.16/32")
	// never includes the unspecified addresses, which reach this machine.
	never = prefixes("0.0.0.0/8", "::/128", "224.0.0.0/3", "ff00::/8")

	nat64, sixToFour = netip.MustParsePrefix("64:ff9b::/96"), netip.MustParsePrefix("2002::/16")
)

func prefixes(all ...string) (out []netip.Prefix) {
	for _, text := range all {
		out = append(out, netip.MustParsePrefix(text))
	}
	return out
}

func within(all []netip.Prefix, addr netip.Addr) netip.Prefix {
	if i := slices.IndexFunc(all, func(p netip.Prefix) bool { return p.Contains(addr) }); i >= 0 {
		return all[i]
	}
	return netip.Prefix{}
}

// embedded is the IPv4 address that a gateway would turn addr into, or else addr.
func embedded(addr netip.Addr) netip.Addr {
	switch b := addr.As16(); {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(b[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return addr
}

// Nearby returns the first entry of allow that names this machine's loopback or a link-local address, and that no entry of permitted covers.
func Nearby(allow, permitted []string) string {
	for _, text := range allow {
		e, _ := parseEntry(text, false) // one that cannot be read allows nothing
		near := e.name == localhost || e.first.IsValid() && within(nearby, embedded(e.first)).IsValid()
		if near && !slices.ContainsFunc(permitted, func(text string) bool {
			p, err := parseEntry(text, false)
			hosts := e.name != "" && p.hasAddress(loopback[0]) || p.hasAddress(e.first) && p.hasAddress(e.last) && (p.name == "" || e.first == e.last)
			requests := !p.partial() || p.method == e.method && p.target == e.target
			return err == nil && hosts && requests && (p.from == 0 || e.from != 0 && p.hasPort(e.from) && p.hasPort(e.to))
		}) {
			return text
		}
	}
	return ""
}

// Overlaps reports whether an entry could name a host and port that allow has. Any name could have any address.
func Overlaps(text string, allow []string) bool {
	d, _ := parseEntry(text, true) // both have been read before
	return slices.ContainsFunc(allow, func(text string) bool {
		a, _ := parseEntry(text, false)
		hosts := true
		if a.name == "" && d.name == "" {
			hosts = a.hasAddress(d.first) || d.hasAddress(a.first)
		} else if a.name != "" && d.name != "" {
			hosts = a.hasName(d.name) || d.hasName(a.name)
		}
		return hosts && (a.from == 0 || d.from == 0 || a.from <= d.to && d.from <= a.to)
	})
}
