package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/hostpipe"
)

// forwarder is the parent of a command that has a Network. It passes the command's connections through the host pipe, and judges none.
type forwarder struct {
	pipe    string
	sockets bool // Unix sockets may connect
	names   *nameServer
	streams atomic.Int64
}

func init() {
	if len(os.Args) < 5 || os.Args[1] != forwarderName {
		return
	}
	go func() { // the main thread is locked while a package starts, and the command needs one of its own
		status, err := (&forwarder{pipe: os.Args[2], sockets: Kind(os.Args[3]) == Container}).run(os.Args[4:])
		if err != nil {
			fmt.Fprintln(os.Stderr, "the way to the network could not be opened:", err)
			status = shimFailed
		}
		syscall.Exit(status)
	}()
	select {}
}

func (f *forwarder) run(argv []string) (status int, err error) {
	// Its own threads are not filtered, so the command must not take one over. It must stay the ancestor of all whose memory it reads.
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), adoptOrphans()); err != nil {
		return 0, err
	}
	listener, err := net.Listen("tcp", proxyAddress)
	if err == nil {
		f.names, err = serveNames()
	}
	if err != nil {
		return 0, err
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go f.relay(conn, func() (*hostpipe.Stream, error) { return hostpipe.Dial(f.pipe, proxyService) })
		}
	}()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP) // a command's "kill 0" is not meant for us
	first, err := f.start(argv)
	if err != nil {
		return 0, err
	}
	exited := make(chan syscall.WaitStatus)
	go reap(first, exited, make(chan struct{}))
	ended := <-exited
	if ended.Signaled() {
		return 128 + int(ended.Signal()), nil
	}
	return ended.ExitStatus(), nil
}

// start gives the command a filter that refers each of its connects here. The thread that has it is never used again.
func (f *forwarder) start(argv []string) (pid int, err error) {
	done := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		var listener uintptr
		if listener, err = install(compile([]rule{on(refer, unix.SYS_CONNECT)})); err == nil {
			go f.serve(referee{listener: listener})
			pid, err = syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
		}
		close(done)
		select {}
	}()
	<-done
	return pid, err
}

// relay reports nothing: the command sees its connection end.
func (f *forwarder) relay(conn net.Conn, open func() (*hostpipe.Stream, error)) {
	defer conn.Close()
	f.streams.Add(1)
	defer f.streams.Add(-1)
	stream, err := open()
	if err != nil {
		return
	}
	defer stream.Close()
	go func() {
		_, _ = io.Copy(stream, conn)
		_ = stream.CloseWrite()
	}()
	_, _ = io.Copy(conn, stream)
}

// route returns once the host has connected.
func (f *forwarder) route(hostport string) (*hostpipe.Stream, error) {
	stream, err := hostpipe.Dial(f.pipe, routeService)
	if err != nil {
		return nil, err
	}
	if _, err = io.WriteString(stream, hostport+"\n"); err == nil {
		_, err = stream.Read(make([]byte, 1))
	}
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return stream, nil
}
