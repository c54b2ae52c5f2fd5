package egress

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing/iotest"

	"golang.org/x/net/proxy"

	"github.com/remit/remit/internal/base/fault"
)

// Upstream returns the one spelling of the address of the team's own proxy.
func Upstream(typed string) (string, error) {
	if typed = strings.TrimSpace(typed); !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	u, err := url.Parse(typed)
	switch {
	case err == nil && u.User != nil:
		return "", fault.New("scope_invalid", "the upstream proxy has an account, which the log would keep").WithHint("use a proxy on this machine that needs none")
	case err != nil || u.Port() == "" || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" || !slices.Contains([]string{"http", "socks5", "socks5h"}, u.Scheme):
		return "", fault.New("scope_invalid", "the upstream proxy cannot be read").WithHint("write it like http://127.0.0.1:8081 or socks5://127.0.0.1:1080")
	}
	return strings.TrimSuffix(u.Scheme, "h") + "://" + u.Host, nil
}

// connect goes to the address that was checked. An upstream proxy is given the name, which its own rules and records need.
func (g *Guard) connect(ctx context.Context, t Target) (net.Conn, error) {
	upstream := g.Scope().Upstream
	if upstream == "" {
		return g.opts.Dial(ctx, netip.AddrPortFrom(t.Addr, t.Port))
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	scheme, address, _ := strings.Cut(upstream, "://")
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the upstream proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if scheme == "socks5" {
		socks, _ := proxy.SOCKS5("tcp", address, nil, dialled{conn}) // it does not fail
		_, err = socks.Dial("tcp", t.String())
	} else {
		err = tunnel(conn, t)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the upstream proxy: %w", cmp.Or(ctx.Err(), err))
	}
	return conn, nil
}

type dialled struct{ conn net.Conn }

func (d dialled) Dial(string, string) (net.Conn, error) { return d.conn, nil }

func tunnel(conn net.Conn, t Target) error {
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", t); err != nil {
		return err
	}
	// What follows the answer is the target's, and must stay unread.
	reply, err := http.ReadResponse(bufio.NewReader(iotest.OneByteReader(conn)), &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // its body is the tunnel
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answered %s", reply.Status)
	}
	return err
}
