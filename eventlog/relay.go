package eventlog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"
)

// listener accepts connections to a unix socket.
type listener struct {
	*net.UnixListener
	path string
}

// listen calls accept with each connection, one at a time, until the listener is closed.
func listen(path string, accept func(net.Conn)) (*listener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := &listener{path: path}
	err := withShortPath(path, func(path string) (err error) {
		l.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false) // its name may have been the short one
	go func() {
		for {
			if conn, err := l.Accept(); err == nil {
				accept(conn)
			} else if errors.Is(err, net.ErrClosed) {
				return
			} else {
				time.Sleep(retryPause) // out of descriptors
			}
		}
	}()
	return l, nil
}

func (l *listener) close() { _, _ = os.Remove(l.path), l.Close() } // the next holder would replace it anyway

// relay joins each connection to the home's unix socket with an in-process
// connection to the server, which asks for the token.
type relay struct {
	listener *listener
	cancel   context.CancelFunc
}

func (h home) socket() string { return h.path("tmp", "socket") }

func startRelay(path string, connect func() (net.Conn, error)) (*relay, error) {
	ctx, cancel := context.WithCancel(context.Background())
	l, err := listen(path, func(client net.Conn) { go forward(ctx, client, connect) })
	if err != nil {
		cancel()
		return nil, err
	}
	return &relay{l, cancel}, nil
}

func forward(ctx context.Context, client net.Conn, connect func() (net.Conn, error)) {
	defer client.Close()
	server, err := connect()
	if err != nil {
		return
	}
	defer server.Close()
	ctx, hangUp := context.WithCancel(ctx)
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either end going away ends both
		hangUp()
	}
	go pipe(server, client)
	go pipe(client, server)
	<-ctx.Done()
}

func (r *relay) stop() {
	r.cancel()
	r.listener.close()
}

func dialSocket(path string) (conn *net.UnixConn, err error) {
	err = withShortPath(path, func(path string) (err error) {
		conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	return conn, err
}

// withShortPath gives use a name for path that fits a socket address, which
// holds about 100 bytes, through a symlink that lasts for the call.
func withShortPath(path string, use func(path string) error) error {
	if len(path) < 100 {
		return use(path)
	}
	target, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("/tmp", "remit-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.Symlink(target, filepath.Join(dir, "d")); err != nil {
		return err
	}
	return use(filepath.Join(dir, "d", filepath.Base(path)))
}
