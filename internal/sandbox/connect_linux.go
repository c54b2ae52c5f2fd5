package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/hostpipe"
)

// A program that ignores the proxy is routed by answering its connects. Unlike a TUN device, that needs no privilege,
// so it is the same under bubblewrap and in a container, and a closed port is still closed. The forwarder connects the
// program's own socket, from a copy of the address: the kernel would read it again, when another thread may have changed it.

func (f *forwarder) serve(r referee) {
	for {
		var req request
		if err := r.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&req)); errors.Is(err, unix.ENOENT) {
			continue
		} else if err != nil {
			closeFD(int(r.listener))
			return
		}
		go func() {
			resp := response{id: req.id}
			if err := f.connect(req); errors.Is(err, errLeftToKernel) {
				resp.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
			} else if err != nil {
				errno := unix.ECONNREFUSED
				errors.As(err, &errno)
				resp.errno = -int32(errno)
			}
			_ = r.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&resp)) // the caller may have died
		}()
	}
}

var errLeftToKernel = errors.New("the call may go on")

func (f *forwarder) connect(req request) error {
	from := caller(req.thread)
	socket, err := from.borrow(int(int32(req.arguments[0])))
	if err != nil {
		return err
	}
	defer closeFD(socket)
	family, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN)
	switch {
	case err != nil:
		return err
	case family == unix.AF_UNIX && f.sockets:
		return errLeftToKernel
	case family == unix.AF_UNIX: // a read-only mount would not stop it
		return unix.EACCES
	}
	raw, err := from.read(req.arguments[1], int(min(uint32(req.arguments[2]), unix.SizeofSockaddrAny)))
	if err != nil || len(raw) == 0 {
		return unix.EFAULT
	}
	to, protocol := addressIn(raw), 0
	if _, unconnected := unix.Getpeername(socket); unconnected != nil {
		protocol, _ = unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	}
	switch {
	case to.IsValid() && protocol == unix.IPPROTO_UDP && to.Port() == 53:
		return connectHere(socket, family, f.names.port)
	case to.IsValid() && protocol == unix.IPPROTO_TCP && !isOwn(to):
		return f.connectOut(socket, family, net.JoinHostPort(f.names.hostOf(to.Addr()), strconv.Itoa(int(to.Port()))))
	}
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&raw[0])), uintptr(len(raw))); errno != 0 {
		return errno
	}
	return nil
}

var groupLine = regexp.MustCompile(`\nTgid:\s*(\d+)`)

// borrow returns a copy of one of the caller's descriptors.
func (c caller) borrow(fd int) (int, error) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c))
	m := groupLine.FindSubmatch(status)
	if m == nil {
		return 0, unix.ESRCH
	}
	pid, _ := strconv.Atoi(string(m[1]))
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer closeFD(process)
	return unix.PidfdGetfd(process, fd, 0)
}

// addressIn reads a struct sockaddr.
func addressIn(raw []byte) netip.AddrPort {
	var addr netip.Addr
	switch {
	case len(raw) >= unix.SizeofSockaddrInet4 && binary.NativeEndian.Uint16(raw) == unix.AF_INET:
		addr = netip.AddrFrom4([4]byte(raw[4:]))
	case len(raw) >= 24 && binary.NativeEndian.Uint16(raw) == unix.AF_INET6:
		addr = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	default:
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(raw[2:]))
}

// isOwn reports whether something in the sandbox listens there, which then comes before the host's loopback.
func isOwn(to netip.AddrPort) bool {
	if !to.Addr().IsLoopback() || to.String() == proxyAddress {
		return to.Addr().IsUnspecified() || to.Addr().IsLoopback()
	}
	listening := regexp.MustCompile(fmt.Sprintf(`:%04X 0+:0000 0A `, to.Port()))
	four, _ := os.ReadFile("/proc/net/tcp")
	six, _ := os.ReadFile("/proc/net/tcp6")
	return listening.Match(four) || listening.Match(six)
}

func connectHere(socket, family, port int) error {
	if family == unix.AF_INET {
		return unix.Connect(socket, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	}
	_ = unix.SetsockoptInt(socket, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // if that fails, so does what follows
	return unix.Connect(socket, &unix.SockaddrInet6{Port: port, Addr: netip.AddrFrom4([4]byte{127, 0, 0, 1}).As16()})
}

func (f *forwarder) connectOut(socket, family int, hostport string) error {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	open := sync.OnceValues(func() (*hostpipe.Stream, error) { return f.route(hostport) })
	var stream *hostpipe.Stream
	// With no stream free it does not wait: the program may be the one that has to end another.
	if f.streams.Load() < hostpipe.MaxStreams {
		if stream, err = open(); err != nil {
			return unix.ECONNREFUSED
		}
	}
	outcome := connectHere(socket, family, listener.Addr().(*net.TCPAddr).Port)
	if err = outcome; err == nil || errors.Is(err, unix.EINPROGRESS) {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			go f.relay(conn, open)
			return outcome
		}
	}
	if stream != nil {
		_ = stream.Close()
	}
	return err
}
