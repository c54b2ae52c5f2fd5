package sandbox

import (
	"encoding/binary"
	"net"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// nameServer gives each name an address of 240.0.0.0/8, which no host has, so that a connection
// can be told to the host by name. It asks nobody, so a lookup carries nothing out.
type nameServer struct {
	port int

	mu      sync.Mutex
	names   []string
	numbers map[string]int
}

const madeUp, maxNames = 240, 1 << 18

// serveNames takes port 53 where it may. A resolver that connects its socket, as most do, is routed to any other.
func serveNames() (*nameServer, error) {
	conn, err := net.ListenPacket("udp4", "127.0.0.1:53")
	if err != nil {
		conn, err = net.ListenPacket("udp4", "127.0.0.1:0")
	}
	if err != nil {
		return nil, err
	}
	s := &nameServer{port: conn.LocalAddr().(*net.UDPAddr).Port, numbers: map[string]int{}}
	go func() {
		packet := make([]byte, 1500)
		for n, from, err := conn.ReadFrom(packet); err == nil; n, from, err = conn.ReadFrom(packet) {
			_, _ = conn.WriteTo(s.answer(packet[:n]), from)
		}
	}()
	return s, nil
}

func (s *nameServer) answer(packet []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(packet) != nil || len(m.Questions) != 1 {
		return nil
	}
	q := m.Questions[0]
	m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
	if q.Type == dnsmessage.TypeA {
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: s.addressOf(q.Name.String())},
		}}
	} else if q.Type != dnsmessage.TypeAAAA { // an empty answer would say that a target has no such record
		m.RCode = dnsmessage.RCodeRefused
	}
	packet, _ = m.Pack() // the asker then gives up
	return packet
}

func (s *nameServer) addressOf(name string) (addr [4]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name = strings.TrimSuffix(strings.ToLower(name), "."); s.numbers[name] == 0 && len(s.names) < maxNames {
		s.names = append(s.names, name)
		s.numbers[name] = len(s.names)
	}
	binary.BigEndian.PutUint32(addr[:], uint32(madeUp<<24|s.numbers[name]))
	return addr
}

func (s *nameServer) hostOf(addr netip.Addr) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if addr.Is4() {
		if n := int64(binary.BigEndian.Uint32(addr.AsSlice())) - madeUp<<24; n > 0 && n <= int64(len(s.names)) {
			return s.names[n-1]
		}
	}
	return addr.String()
}
