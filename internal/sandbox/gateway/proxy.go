package gateway

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

const socksVersion = 5

// Serve is a proxy for one client's connection: HTTP, CONNECT or SOCKS5. It
// returns when both ends have finished or ctx ends, and closes the connection.
func (g *Gateway) Serve(ctx context.Context, conn io.ReadWriteCloser, c Caller) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	client := newPeer(ctx, conn)
	if first, err := client.Peek(1); err == nil && first[0] == socksVersion {
		g.socks(ctx, client, c)
	} else if err == nil {
		g.proxy(ctx, client, c)
	}
}

// Route is Serve for a program that has connected to "host:port" itself. It calls connected if that works, before it passes anything.
func (g *Gateway) Route(ctx context.Context, hostport string, conn io.ReadWriteCloser, connected func(), c Caller) {
	if g.Guard.Private(hostport) {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	o := g.origin(ctx, c, "direct", hostport)
	if server, err := o.dial(); err == nil {
		connected()
		o.tunnel(newPeer(ctx, conn), server)
	}
}

// proxy serves requests for whole URLs, which may each name another host.
func (g *Gateway) proxy(ctx context.Context, client *peer, c Caller) {
	var last *origin
	for {
		r, err := readRequest(ctx, client)
		switch {
		case r == nil:
			return
		case err == nil && r.method == "CONNECT":
			o := g.origin(ctx, c, "connect", r.target)
			server, err := o.dial()
			if err != nil {
				_ = explain(err).writeTo(client, r)
				return
			}
			client.say("HTTP/1.1 200 Connection established\r\n\r\n")
			o.tunnel(newPeer(ctx, client), server)
			return
		case r.scheme == "":
			_ = explain(fault.New("proxy_request_invalid", "this is a proxy").WithHint("send CONNECT HOST:PORT, or a request for a whole URL")).writeTo(client, r)
			return
		}
		if o := g.originOf(ctx, c, "http", r); last == nil || o.hostport != last.hostport || (o.tls == nil) != (last.tls == nil) {
			last.close()
			last = o
		}
		if r.header = r.header.without("Proxy-Connection", "Proxy-Authorization"); len(r.header.all("Host")) == 0 {
			r.header = r.header.with("Host", r.authority)
		}
		if r.target = r.resource; !last.answer(client, r, err) {
			return
		}
	}
}

// socks speaks RFC 1928, with no authentication and only CONNECT.
func (g *Gateway) socks(ctx context.Context, client *peer, c Caller) {
	read := func(n int) []byte {
		buf := make([]byte, n)
		if _, err := io.ReadFull(client, buf); err != nil {
			return nil
		}
		return buf
	}
	counted := func() []byte {
		if n := read(1); n != nil {
			return read(int(n[0]))
		}
		return nil
	}
	reply := func(code byte) { client.say(string([]byte{socksVersion, code, 0, 1, 0, 0, 0, 0, 0, 0})) }
	if read(1); !strings.Contains(string(counted()), "\x00") {
		client.say("\x05\xff")
		return
	}
	client.say("\x05\x00")
	var host string
	head := read(4)
	switch {
	case head == nil:
		return
	case head[3] == 3:
		host = string(counted())
	case head[3] == 1 || head[3] == 4:
		addr, _ := netip.AddrFromSlice(read(4 * int(head[3]))) // if it is cut short, so is the port
		host = addr.String()
	default:
		reply(8) // address type not supported
		return
	}
	port := read(2)
	if port == nil || head[1] != 1 {
		reply(7) // command not supported
		return
	}
	o := g.origin(ctx, c, "socks5", net.JoinHostPort(host, strconv.Itoa(int(binary.BigEndian.Uint16(port)))))
	switch server, err := o.dial(); {
	case err == nil:
		reply(0)
		o.tunnel(newPeer(ctx, client), server)
	case strings.HasPrefix(fault.Code(err), "scope_"):
		reply(2) // not allowed by ruleset
	case fault.Code(err) == "connection_failed":
		reply(5) // connection refused
	default:
		reply(4) // host unreachable
	}
}
