package wire

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
)

func TestParseAddress(t *testing.T) {
	for typed, want := range map[string]string{
		"localhost:8000":                    "http://localhost:8000",
		"gpu-box/v1/":                       "http://gpu-box/v1",
		"192.168.1.9":                       "http://192.168.1.9",
		"llm.example/v1":                    "https://llm.example/v1",
		"llm.example:8000":                  "http://llm.example:8000",
		"gpu-box:443":                       "https://gpu-box:443",
		"\"HTTP://llm.example/v1\"\r\n":     "http://llm.example/v1",
		"0.0.0.0:9":                         "http://127.0.0.1:9",
		":9":                                "http://127.0.0.1:9",
		"::1":                               "http://[::1]",
		"https://me:p%2Fw@llm.example/?a=b": "https://me:p%2Fw@llm.example?a=b",
	} {
		address, err := ParseAddress("URL", typed)
		require.NoError(t, err, typed)
		assert.Equal(t, want, address.String())
	}
}

func TestABadAddressIsNotQuoted(t *testing.T) {
	for _, typed := range []string{"ftp://hunter2.example", "https://", "hunter2:99999", "https://me:hunter2/x@llm.example", "https://me:12/hunter2@llm.example", "a hunter2"} {
		_, err := ParseAddress("SOME_URL", typed)
		require.Equal(t, "model_invalid", fault.Code(err), typed)
		assert.ErrorContains(t, err, "SOME_URL")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// newServer returns a Server that tests never let dial.
func newServer(t *testing.T, typed string, env map[string]string) (*Server, error) {
	address, err := ParseAddress("URL", typed)
	require.NoError(t, err)
	return NewServer(Config{Address: address, AddressSetting: "URL", Key: env["KEY"], KeyHint: "set KEY", ModelHint: "ollama pull tiny, or --model"}, func(name string) string { return env[name] })
}

func TestSettings(t *testing.T) {
	for typed, want := range map[string]time.Duration{"": 10 * time.Minute, "45": 45 * time.Second, "1h30m": 90 * time.Minute} {
		s, err := newServer(t, "llm.example", map[string]string{idleSetting: typed})
		require.NoError(t, err)
		assert.Equal(t, want, s.idle)
	}
	for _, bad := range [][2]string{{idleSetting, "soon"}, {idleSetting, "0"}, {idleSetting, "-5s"}} {
		_, err := newServer(t, "llm.example", map[string]string{bad[0]: bad[1]})
		assert.Equal(t, "model_invalid", fault.Code(err), bad)
		assert.ErrorContains(t, err, bad[0])
	}
}
