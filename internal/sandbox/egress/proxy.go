package egress

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/remit/remit/internal/base/fault"
)

const (
	// greetingTimeout and maxGreeting bound what a client sends before it has named a host.
	greetingTimeout = 30 * time.Second
	maxGreeting     = 64 << 10
	socksVersion    = 5
)

// Serve is a proxy for one client's connection: HTTP, CONNECT or SOCKS5. It
// returns when both ends have finished or ctx ends, and closes the connection.
func (g *Guard) Serve(ctx context.Context, conn io.ReadWriteCloser, record Recorder) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	impatient := time.AfterFunc(greetingTimeout, cancel)
	defer impatient.Stop()
	limited := &io.LimitedReader{R: conn, N: maxGreeting}
	c := &client{conn: conn, in: bufio.NewReader(limited), dial: func(via, hostport string) (net.Conn, error) {
		limited.N = math.MaxInt64
		impatient.Stop()
		return g.Dial(ctx, via, hostport, record)
	}}
	if first, err := c.in.Peek(1); err == nil && first[0] == socksVersion {
		c.socks()
	} else if err == nil {
		c.http()
	}
}

// A client that has gone needs no answer, so failed writes to it are not reported.
type client struct {
	conn io.ReadWriteCloser
	in   *bufio.Reader
	dial func(via, hostport string) (net.Conn, error)
}

func (c *client) say(text string) { _, _ = io.WriteString(c.conn, text) }

func (c *client) http() {
	req, err := http.ReadRequest(c.in)
	if err != nil || (req.Method != http.MethodConnect && (req.URL.Scheme != "http" || req.URL.Host == "")) {
		c.refuse(fault.New("proxy_request_invalid", "this is a proxy").WithHint("send CONNECT HOST:PORT, or a request for an http:// URL"))
		return
	}
	via, hostport := "http", net.JoinHostPort(req.URL.Hostname(), cmp.Or(req.URL.Port(), "80"))
	if req.Method == http.MethodConnect {
		via, hostport = "connect", req.RequestURI
	}
	server, err := c.dial(via, hostport)
	if err != nil {
		c.refuse(err)
		return
	}
	if req.Method == http.MethodConnect {
		c.say("HTTP/1.1 200 Connection established\r\n\r\n")
		c.join(server, func() error { return c.pass(server) })
		return
	}
	// One request on each connection, so that each is checked, counted and recorded.
	req.Header.Del("Proxy-Connection")
	req.Header.Del("Proxy-Authorization")
	upgrade := req.Header.Get("Upgrade") != ""
	if req.Close = !upgrade; req.Close {
		req.Header.Del("Connection")
	}
	if _, given := req.Header["User-Agent"]; !given {
		req.Header.Set("User-Agent", "") // rather than Go's
	}
	c.join(server, func() error {
		if err := req.Write(server); err != nil {
			return err
		} else if upgrade {
			return c.pass(server)
		}
		if _, err := c.in.ReadByte(); !errors.Is(err, io.EOF) {
			return errors.New("a second request") // it has to come on a connection of its own
		}
		return nil
	})
}

func (c *client) refuse(err error) {
	f, status := fault.From(err), http.StatusBadGateway
	switch {
	case strings.HasPrefix(f.Code, "scope_"):
		status = http.StatusForbidden
	case f.Code == "proxy_request_invalid":
		status = http.StatusBadRequest
	case f.Code != "connection_failed" && f.Code != "host_not_found":
		f = fault.New("proxy_failed", "the attempt could not be recorded, so it was not made")
	}
	body := fmt.Sprintf("remit: error (%s): %s\n", f.Code, f.Text())
	c.say(fmt.Sprintf("HTTP/1.1 %d %s\r\nRemit-Error: %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, http.StatusText(status), f.Code, len(body), body))
}

// pass sends on all that the client says, and then that it has finished.
func (c *client) pass(server net.Conn) error {
	if _, err := io.Copy(server, c.in); err != nil {
		return err
	}
	return server.(*guarded).CloseWrite()
}

// join copies the server's answer while send speaks to it. The answer's end is the connection's.
func (c *client) join(server net.Conn, send func() error) {
	var sender sync.WaitGroup
	sender.Go(func() {
		if send() != nil {
			_ = server.SetReadDeadline(time.Now().Add(time.Second)) // for an answer that is on its way
		}
	})
	_, _ = io.Copy(c.conn, server)
	_, _ = server.Close(), c.conn.Close()
	sender.Wait()
}

// socks speaks RFC 1928, with no authentication and only CONNECT.
func (c *client) socks() {
	read := func(n int) []byte {
		buf := make([]byte, n)
		if _, err := io.ReadFull(c.in, buf); err != nil {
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
	reply := func(code byte) { c.say(string([]byte{socksVersion, code, 0, 1, 0, 0, 0, 0, 0, 0})) }
	if read(1); !strings.Contains(string(counted()), "\x00") {
		c.say("\x05\xff")
		return
	}
	c.say("\x05\x00")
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
	server, err := c.dial("socks5", net.JoinHostPort(host, strconv.Itoa(int(binary.BigEndian.Uint16(port)))))
	switch code := fault.Code(err); {
	case err == nil:
		reply(0)
		c.join(server, func() error { return c.pass(server) })
	case strings.HasPrefix(code, "scope_"):
		reply(2) // not allowed by ruleset
	case code == "connection_failed":
		reply(5) // connection refused
	default:
		reply(4) // host unreachable
	}
}
