package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"regexp"
	"sync"

	"golang.org/x/net/http2"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/sandbox/egress"
)

type protocol int

const (
	silence protocol = iota
	unknown
	handshake
	httpOne
	httpTwo
)

var (
	// Whatever a lenient server could take for HTTP is HTTP, so that it is judged or refused.
	likeHTTP  = regexp.MustCompile(`(?i)^\s*(?:[\w!#$%&'*+.^|~-]+\s+(?:[/*]|https?:)|[^\n]*\sHTTP/)`)
	mayBecome = regexp.MustCompile(`^\s*(?:[\w!#$%&'*+.^|~-]+(?:[ \t][^\n\x00]*)?)?$`)
)

// sniff waits for as much as tells what a client speaks.
func sniff(client *peer) protocol {
	for n := 1; ; n = client.Buffered() + 1 {
		_, err := client.Peek(n)
		start, _ := client.Peek(client.Buffered())
		switch {
		case len(start) == 0:
			return silence
		case start[0] == 0x16:
			return handshake
		case bytes.HasPrefix(start, []byte(http2.ClientPreface[:14])):
			return httpTwo
		case err == nil && bytes.HasPrefix([]byte(http2.ClientPreface), start):
		case likeHTTP.Match(start) || len(start) == client.Size() && mayBecome.Match(start):
			return httpOne
		case err != nil || !mayBecome.Match(start):
			return unknown
		}
	}
}

// tunnel serves a client that believes that it is connected to the server.
func (o *origin) tunnel(client *peer, server *link) {
	if o.Guard.IsOpaque(server.conn.To) {
		join(client, server.peer, func() bool { return true })
		return
	}
	select {
	case <-client.feed.spoke:
	case <-client.feed.ended:
	case <-server.feed.spoke:
	case <-server.feed.ended:
	}
	if !closed(client.feed.spoke) && closed(server.feed.spoke) && !greetsInHTTP(server.peer) {
		o.pass(client, server)
		return
	} else if !closed(client.feed.spoke) && !closed(server.feed.spoke) {
		return
	}
	switch speaks := sniff(client); {
	case speaks == handshake && o.tls == nil:
		o.endTLS(client, server)
	case speaks == httpOne:
		o.current = server
		o.serveOne(client)
	case speaks == httpTwo:
		o.serveTwo(client, server)
	case speaks != silence:
		o.pass(client, server)
	}
}

// greetsInHTTP reports whether a server's first words are HTTP/2's settings, or an answer to a client that said nothing.
func greetsInHTTP(server *peer) bool {
	_, _ = server.Peek(1) // it has spoken
	start, _ := server.Peek(server.Buffered())
	return bytes.HasPrefix(start, []byte("HTTP/")) || len(start) >= 9 && start[0] == 0 && string(start[3:9]) == "\x04\x00\x00\x00\x00\x00"
}

// endTLS shakes hands with the target as the client asks to, and then with the client.
func (o *origin) endTLS(client *peer, server *link) {
	to := server.conn.To
	inside := tls.Server(client, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name := cmp.Or(hello.ServerName, to.Host())
		if err := o.Guard.AdmitName(to, name); err != nil {
			o.refuseConnection(o.ctx, o.caller, o.via, egress.Target{Name: printable(fmt.Sprintf("%.260s", name)), Port: to.Port}, err)
			return nil, err
		}
		o.tls = clientConfig(name, hello.SupportedProtos)
		if err := o.secure(server); err != nil {
			return nil, err
		}
		if o.lax = server.tls.Problem != ""; o.lax {
			o.caller.Note(unverified(server).Text() + `; to go on without that, turn the check off, as with "curl -k"`)
		}
		cert, err := o.authority.issue(name, !o.lax)
		config := &tls.Config{Certificates: []tls.Certificate{cert}, SessionTicketsDisabled: true}
		if server.agreed != "" {
			config.NextProtos = []string{server.agreed}
		}
		return config, err
	}})
	if inside.HandshakeContext(o.ctx) != nil {
		return
	}
	defer inside.Close()
	if client = newPeer(o.ctx, inside); server.agreed == http2.NextProtoTLS {
		o.serveTwo(client, server)
	} else {
		o.tunnel(client, server)
	}
}

// pass relays what is not HTTP, where the rules allow something that they cannot judge.
func (o *origin) pass(client *peer, server *link) {
	to, greeted := server.conn.To, !closed(client.feed.spoke)
	server.conn.Unseen()
	var err error
	if o.Guard.Inspected(o.ctx, to) {
		err = fault.New("scope_refused", `%s has rules for paths or methods, and this is not HTTP; only "scope.opaque" allows that`, to)
	} else if o.caller.Hold != nil {
		_, err = o.hold(client.feed.ended, Held{Kind: "CONNECT " + to.String(), Whole: func() (string, error) {
			start, _ := client.Peek(client.Buffered())
			return fmt.Sprintf("A connection to %s that is not HTTP. Remit cannot see what is done on it.\n\nThe program has sent %.500q so far.", to, start), nil
		}})
	}
	if err != nil {
		o.refuseConnection(o.ctx, o.caller, o.via, to, err)
		return
	}
	join(client, server.peer, func() bool {
		if !greeted || sniff(client) != httpOne {
			return true
		}
		o.refuseConnection(o.ctx, o.caller, o.via, to, fault.New("scope_refused", "%s has not greeted as an HTTP server does, so HTTP is not sent to it", to))
		return false
	})
}

// join copies both ways, but from the client only once maySend has said so. The server's end is the connection's.
func join(client, server *peer, maySend func() bool) {
	var sender sync.WaitGroup
	sender.Go(func() {
		if !maySend() {
			_ = server.Close()
		} else if _, err := io.Copy(server.WriteCloser, client.Reader); err == nil {
			_ = server.CloseWrite()
		}
	})
	_, _ = io.Copy(client.WriteCloser, server.Reader)
	_, _ = server.Close(), client.Close()
	sender.Wait()
}

// hold waits for approval, but no longer than the sender does.
func (o *origin) hold(gone <-chan struct{}, held Held) (uint64, error) {
	ctx, cancel := context.WithCancel(o.ctx)
	defer cancel()
	go func() {
		select {
		case <-gone:
			cancel()
		case <-ctx.Done():
		}
	}()
	return o.caller.Hold(ctx, held)
}
