package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/api"
)

// Where a server listens, and the URL by which it is reached.

const defaultListen = "127.0.0.1:7420"

// address is --listen. It is read with the flags, so that a wrong one starts no demo.
type address string

func (a *address) flag(cmd *cobra.Command) {
	cmd.Flags().Var(a, "listen", "serve at `HOST:PORT` (default "+defaultListen+", or a free port if that is taken)")
}

func (a *address) String() string { return string(*a) }

func (*address) Type() string { return "string" }

func (a *address) Set(typed string) error {
	if *a = address(typed); typed == "" {
		return nil
	}
	_, port, err := net.SplitHostPort(a.hostPort())
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil {
		return errors.New("write it as HOST:PORT, like " + defaultListen)
	}
	return nil
}

// hostPort keeps a bare port on this machine.
func (a *address) hostPort() string {
	if strings.Trim(a.String(), "0123456789") == "" {
		return "127.0.0.1:" + a.String()
	}
	return a.String()
}

func (a *address) open() (listener net.Listener, err error) {
	if *a != "" {
		listener, err = net.Listen("tcp", a.hostPort())
	} else if listener, err = net.Listen("tcp", defaultListen); err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fault.New("listen_failed", "the server cannot start: %v", err).WithHint("choose another address with --listen")
	}
	return listener, nil
}

func (s serving) tls() (*tls.Config, error) {
	if s.cert == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(s.cert, s.key)
	if err != nil {
		return nil, fault.New("tls_invalid", "the certificate cannot be used: %w", err).WithHint("--tls-cert and --tls-key take PEM files that belong together")
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

func (s serving) url(addr net.Addr, opts api.Options) string {
	scheme := "http"
	if opts.TLS != nil {
		scheme = "https"
	}
	host, port, _ := net.SplitHostPort(addr.String())
	if len(opts.Names) > 0 && (opts.TLS != nil || !api.Loopback(addr)) {
		host = opts.Names[0]
	} else if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return fmt.Sprintf("%s://%s/%s", scheme, net.JoinHostPort(host, port), s.page)
}
