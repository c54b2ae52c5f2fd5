package wire

import (
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

const (
	idleSetting = "REMIT_MODEL_IDLE_TIMEOUT"
	// A model on a CPU is silent while it reads the prompt, which takes minutes.
	defaultIdle = 10 * time.Minute
)

// Config says where a server is, how to prove who asks, and what a user would change.
type Config struct {
	Address *url.URL
	// Key goes in KeyHeader or, with none, as a bearer token.
	Key, KeyHeader string
	// Sign, if set, stands in for the Key. Its errors are fit to be shown.
	Sign func(req *http.Request, body []byte) error

	AddressSetting     string
	KeyHint, ModelHint string // the ways out when access is denied, and when there is no such model
}

// Server is one model server.
type Server struct {
	config Config
	idle   time.Duration

	answered, bearer atomic.Bool
	signed           atomic.Pointer[[]string] // the credentials that Sign last added
}

// NewServer reads the idle timeout. It opens no connection.
func NewServer(config Config, getenv func(string) string) (*Server, error) {
	s := &Server{config: config, idle: defaultIdle}
	if typed := Unquote(getenv(idleSetting)); typed != "" {
		duration := typed
		if _, err := strconv.ParseFloat(typed, 64); err == nil {
			duration += "s"
		}
		idle, err := time.ParseDuration(duration)
		if err != nil || idle <= 0 {
			return nil, fault.New(model.CodeInvalid, "%s is %q, which is not a positive duration", idleSetting, typed).
				WithHint("write it like 90s or 20m")
		}
		s.idle = idle
	}
	return s, nil
}

// Address is the server's, without the credentials that a request adds.
func (s *Server) Address() *url.URL {
	address := s.config.Address
	return &url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
}
