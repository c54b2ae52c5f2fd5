package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

const (
	lookupTimeout = 10 * time.Second
	// lookupLasts spares a lookup of each excluded name for each request to a bare address.
	lookupLasts = 5 * time.Second
)

// Resolver looks up a name's addresses.
type Resolver func(ctx context.Context, name string) ([]netip.Addr, error)

func systemResolver(ctx context.Context, name string) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

func (g *Guard) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if name == localhost {
		return loopback, nil
	}
	found, err := g.opts.Resolve(ctx, name)
	addrs := make([]netip.Addr, len(found))
	for i, addr := range found {
		addrs[i] = addr.Unmap().WithZone("")
	}
	return addrs, err
}

type lookup struct {
	at    time.Time
	addrs []netip.Addr
}

// mayLeadTo reports whether a name under deny has the address, or cannot be looked up.
func (g *Guard) mayLeadTo(ctx context.Context, name string, addr netip.Addr) bool {
	known, _ := g.excluded.Load(name)
	last, _ := known.(lookup)
	if time.Since(last.at) > lookupLasts {
		addrs, err := g.resolve(ctx, name)
		if dns, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !dns.IsNotFound) {
			return true
		}
		last = lookup{time.Now(), addrs}
		g.excluded.Store(name, last)
	}
	return slices.Contains(last.addrs, embedded(addr)) || slices.Contains(last.addrs, addr)
}
