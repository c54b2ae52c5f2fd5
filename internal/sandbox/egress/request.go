package egress

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// AnyMethod stands for an override that a request may have in a part of its body that was not seen.
const AnyMethod = "*"

// Request is all that a server might take an HTTP request to ask for.
type Request struct {
	Hosts   []string // by its Host, its URL and its TLS name
	Methods []string // in capitals
	Paths   []string
	Params  url.Values // of its query and its form
}

// AdmitName refuses a name by which a connection to an allowed host would ask for another site.
func (g *Guard) AdmitName(to Target, host string) error {
	_, refused := g.current().named(to, host)
	return refused.orNil()
}

// named returns the connection's target as it is under a name that the client gave.
func (s scope) named(to Target, host string) (Target, *Refusal) {
	if alone, _, err := net.SplitHostPort(host); err == nil && digitsOnly(host[strings.LastIndex(host, ":")+1:]) {
		host = alone
	} else if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	name, addr, ok := parseHost(host)
	switch {
	case !ok:
		return to, refuse("scope_refused", "", "%.260q is not a host in its usual form", host)
	case name == "" && (addr == to.Addr || addr.IsLoopback() && to.Addr.IsLoopback()):
		return Target{Addr: to.Addr, Port: to.Port}, nil
	case name == to.Name && name != "", name == localhost && to.Addr.IsLoopback():
		return Target{name, to.Addr, to.Port}, nil
	}
	other := Target{name, addr, to.Port}
	if rule, denied := find(s.deny, other.Port, func(e entry) bool { return !e.partial() && e.has(other) }); denied {
		return to, refuse("scope_denied", rule, "%s is excluded from the scope", host)
	}
	if _, allowed := find(s.allow, other.Port, func(e entry) bool { return e.has(other) }); !allowed || name == localhost {
		return to, refuse("scope_refused", "", "%s was asked for %s, which is not in the scope", to, host)
	}
	return other, nil
}

func digitsOnly(text string) bool { return strings.Trim(text, "0123456789") == "" }

func (e entry) has(t Target) bool { return e.hasName(t.Name) || e.hasAddress(t.Addr) }

// sites returns the connection's target, and each other that the request names.
func (s scope) sites(to Target, r Request) ([]Target, *Refusal) {
	sites := []Target{to}
	for _, host := range r.Hosts {
		site, refused := s.named(to, host)
		if refused != nil {
			return nil, refused
		} else if !slices.Contains(sites, site) {
			sites = append(sites, site)
		}
	}
	return sites, nil
}

// AdmitRequest refuses a request unless every reading of it is in the scope.
func (g *Guard) AdmitRequest(ctx context.Context, to Target, r Request) error {
	s := g.current()
	if _, refused := s.admit(to, g.opts.Now()); refused != nil {
		return refused
	}
	sites, refused := s.sites(to, r)
	if refused != nil {
		return refused
	}
	excluded := g.exclusions(ctx, s, sites)
	if len(excluded) == 0 && !slices.ContainsFunc(sites, func(site Target) bool { return !whole(s.allow, to, site) }) {
		return nil
	}
	asked := r.Paths[0]
	if r.Paths = readings(r.Paths); r.Paths == nil {
		return refuse("scope_refused", "", "the path can be read in too many ways")
	}
	for _, e := range excluded {
		if e.mayBe(r) {
			return refuse("scope_denied", e.String(), "%s %.200s is excluded from the scope by %q", r.Methods[0], asked, e)
		}
	}
	if !covers(s.allow, to, sites, r) {
		return refuse("scope_refused", "", "%s %.200s is not in the scope, or can be read as a request that is not", r.Methods[0], asked)
	}
	return nil
}

// exclusions returns the entries that exclude some requests to the sites. One that is
// named only by its address is taken for each name that leads there, or that cannot be looked up.
func (g *Guard) exclusions(ctx context.Context, s scope, sites []Target) (all []entry) {
	for _, e := range s.deny {
		if e.partial() && e.hasPort(sites[0].Port) && slices.ContainsFunc(sites, func(site Target) bool {
			if e.has(site) || e.hasAddress(embedded(site.Addr)) {
				return true
			}
			return site.Name == "" && e.exact() && g.mayLeadTo(ctx, e.name, site.Addr)
		}) {
			all = append(all, e)
		}
	}
	return all
}

// of reports whether an entry of allow is one for a site that is asked for at to.
func (e entry) of(to, site Target) bool {
	if site.Name == "" && site.Addr == to.Addr {
		site = to
	}
	// A name is allowed by name, so the address at which it was found adds nothing. Only this machine is known by both.
	return e.hasPort(site.Port) && (e.hasName(site.Name) || (site.Name == "" || site.Name == localhost) && e.hasAddress(site.Addr))
}

// whole reports whether all of a site's requests are allowed.
func whole(allow []entry, to, site Target) bool {
	return slices.ContainsFunc(allow, func(e entry) bool { return !e.partial() && e.of(to, site) })
}

// covers reports whether each reading of a request has an entry, at each site.
func covers(allow []entry, to Target, sites []Target, r Request) bool {
	for _, site := range sites {
		for _, method := range r.Methods {
			for _, path := range r.Paths {
				if !slices.ContainsFunc(allow, func(e entry) bool { return e.of(to, site) && e.is(method, path, r.Params) }) {
					return false
				}
			}
		}
	}
	return true
}

func (r requests) is(method, path string, params url.Values) bool {
	for name, values := range r.query {
		if !slices.Equal(params[name], values) {
			return false
		}
	}
	return (r.method == "" || r.method == method) && r.hasPath(path)
}

// mayBe is is for an exclusion. A server runs the same code for HEAD as for GET.
func (r requests) mayBe(asked Request) bool {
	unseen := slices.Contains(asked.Methods, AnyMethod)
	for name, values := range r.query {
		found := unseen
		for given, all := range asked.Params {
			found = found || strings.EqualFold(given, name) && slices.ContainsFunc(all, func(value string) bool {
				return values[0] == "" || strings.EqualFold(strings.TrimSpace(value), values[0])
			})
		}
		if !found {
			return false
		}
	}
	method := r.method == "" || unseen || slices.Contains(asked.Methods, r.method) || r.method == http.MethodGet && slices.Contains(asked.Methods, http.MethodHead)
	return method && slices.ContainsFunc(asked.Paths, r.hasPath)
}

// MayHave reports whether a request may carry a secret that has those hosts. In
// clear it goes only to this machine, or to an entry that says "http://".
func (g *Guard) MayHave(entries []string, to Target, r Request, encrypted bool) bool {
	var allow []entry
	for _, text := range entries {
		if e, err := parseEntry(text, false); err == nil && (encrypted || to.Addr.IsLoopback() || strings.HasPrefix(text, inClear)) {
			allow = append(allow, e)
		}
	}
	sites, refused := g.current().sites(to, r)
	r.Paths = readings(r.Paths)
	return refused == nil && r.Paths != nil && covers(allow, to, sites, r)
}

// Inspected reports whether some requests to a target are outside the scope, so that each must be seen.
func (g *Guard) Inspected(ctx context.Context, to Target) bool {
	s := g.current()
	return !whole(s.allow, to, to) || len(g.exclusions(ctx, s, []Target{to})) > 0
}

// IsOpaque reports whether a target's connections are not to be looked into.
func (g *Guard) IsOpaque(to Target) bool {
	_, listed := find(g.current().opaque, to.Port, func(e entry) bool { return e.of(to, to) })
	return listed
}
