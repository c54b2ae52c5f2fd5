package wire

import (
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/model"
)

const (
	idleSetting = "REMIT_MODEL_IDLE_TIMEOUT"
	// A model on a CPU is silent while it reads the prompt, which takes minutes.
	defaultIdle = 10 * time.Minute
)

// Config says where a server is, and which settings a user would change.
type Config struct {
	Address        *url.URL
	AddressSetting string
	KeySetting     string // "" where the provider takes no key
	KeyRequired    bool
}

// Server is one model server. It is the HTTP client that an SDK is given.
type Server struct {
	config Config
	key    string
	idle   time.Duration

	answered atomic.Bool
}

// NewServer reads the key and the idle timeout. It opens no connection.
func NewServer(config Config, getenv func(string) string) (*Server, error) {
	s := &Server{config: config, idle: defaultIdle}
	if config.KeySetting != "" {
		s.key = Unquote(getenv(config.KeySetting))
	}
	switch {
	case s.key == "" && config.KeyRequired:
		return nil, fault.New(model.CodeKeyMissing, "%s is not set", config.KeySetting).
			WithHint("set it to your key for %s, or choose another model with --model", config.Address.Host)
	case strings.ContainsFunc(s.key, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }):
		return nil, fault.New(model.CodeInvalid, "%s holds a line break or another character that no key has", config.KeySetting).
			WithHint("copy the key again")
	}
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

// Key is the server's key, or "".
func (s *Server) Key() string { return s.key }

// BaseURL is the server's address, without the credentials that Do adds.
func (s *Server) BaseURL() string {
	address := s.config.Address
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}
