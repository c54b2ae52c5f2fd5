// Package natstest starts a real NATS server for a test, on a free port of loopback.
package natstest

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Server is one NATS server with JetStream, in the test's process.
type Server struct {
	t       testing.TB
	options *server.Options
	running *server.Server
}

// Start runs a server until the test ends. config is added to its configuration file.
func Start(t testing.TB, config ...string) *Server {
	t.Helper()
	s := &Server{t: t, options: &server.Options{NoSigs: true, NoLog: true}}
	base := ("listen: \"127.0.0.1:-1\"\nhttp: \"127.0.0.1:-1\"\njetstream {}\n")
	if err := s.options.ProcessConfigString(base + strings.Join(config, "\n")); err != nil {
		t.Fatal(err)
	}
	s.options.StoreDir = t.TempDir()
	s.Restart()
	s.options.Port, s.options.HTTPPort = s.running.Addr().(*net.TCPAddr).Port, s.running.MonitorAddr().Port
	t.Cleanup(s.Stop)
	return s
}

// URL is where clients connect.
func (s *Server) URL() string { return fmt.Sprintf("nats://127.0.0.1:%d", s.options.Port) }

// Monitor is the URL of its monitoring port.
func (s *Server) Monitor() string { return fmt.Sprintf("http://127.0.0.1:%d", s.options.HTTPPort) }

// Store is the folder of its streams.
func (s *Server) Store() string { return s.options.StoreDir }

// Stop ends the server.
func (s *Server) Stop() {
	s.running.Shutdown()
	s.running.WaitForShutdown()
}

// Restart starts it again after Stop, with the same ports and store.
func (s *Server) Restart() {
	s.t.Helper()
	var err error
	if s.running, err = server.NewServer(s.options.Clone()); err != nil {
		s.t.Fatal(err)
	}
	if s.running.Start(); !s.running.ReadyForConnections(time.Minute) {
		s.t.Fatal("NATS did not start")
	}
}
