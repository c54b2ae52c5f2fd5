package sandbox

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/sandbox/hostpipe"
)

// Network is a command's one way out. Each function serves one connection, and its ctx ends with the command.
type Network struct {
	// Proxy serves a program that follows the proxy variables.
	Proxy func(ctx context.Context, conn io.ReadWriteCloser)
	// Route serves one that connects by itself. That fails unless Route calls connected.
	Route func(ctx context.Context, hostport string, conn io.ReadWriteCloser, connected func())
	// Trusted are certificates in PEM, which programs are to trust besides the system's. The first is the gateway's.
	Trusted []byte
}

const (
	// These are no names of programs, so no Proxy can have them.
	proxyService, routeService = "/proxy", "/route"
	// proxyAddress is in the command's own network, where nothing else listens.
	proxyAddress = "127.0.0.1:47380"
	bundlePath   = passagePath + "/trusted.pem"
)

// CanScope fails unless a command's only way out would be its Network.
func (s *Sandbox) CanScope() error {
	// The way out is this program and a named pipe, and neither works across a virtual machine.
	if s.kind == Bubblewrap || (s.kind == Container && runtime.GOOS == "linux") {
		return nil
	}
	return fault.New("scope_needs_bubblewrap", "the run has a scope, which the sandbox %q cannot enforce", s.kind).
		WithHint("on Linux, use --sandbox bubblewrap or container; or remove the scope for no network at all")
}

// networkVariables send loopback targets through the proxy too: the command's own loopback is not the host's.
func networkVariables() []string {
	env := []string{"no_proxy=", "NO_PROXY=", "NODE_USE_ENV_PROXY=1"}
	for value, names := range map[string]string{
		"http://" + proxyAddress:    "http_proxy HTTP_PROXY https_proxy HTTPS_PROXY",
		"socks5h://" + proxyAddress: "all_proxy ALL_PROXY",
		bundlePath:                  "SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PERL_LWP_SSL_CA_FILE",
	} {
		for name := range strings.FieldsSeq(names) {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (n *Network) addServices(services map[string]hostpipe.Service) {
	services[proxyService] = func(ctx context.Context, stream *hostpipe.Stream) { n.Proxy(ctx, stream) }
	services[routeService] = func(ctx context.Context, stream *hostpipe.Stream) {
		// Nothing follows the line until it is answered.
		if hostport, err := bufio.NewReader(stream).ReadSlice('\n'); err == nil {
			n.Route(ctx, strings.TrimSpace(string(hostport)), stream, func() { _, _ = stream.Write([]byte{1}) })
		}
	}
}

// systemBundles are where distributions keep their authorities, which an opaque connection needs.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// settle writes into dir the files that make programs use the network, and returns their mounts.
func (n *Network) settle(dir string) (mounts []Mount, err error) {
	bundle := n.Trusted
	for _, path := range systemBundles {
		if text, err := os.ReadFile(path); err == nil {
			bundle = slices.Concat(n.Trusted, text)
			break
		}
	}
	own, _ := pem.Decode(n.Trusted)
	// Chromium reads no variable for this, and would ask its maker's hosts for much.
	policy, _ := json.Marshal(map[string]any{
		"CACertificates": []string{base64.StdEncoding.EncodeToString(own.Bytes)}, "DnsOverHttpsMode": "off", "QuicAllowed": false,
		"BrowserNetworkTimeQueriesEnabled": false, "ComponentUpdatesEnabled": false, "SafeBrowsingProtectionLevel": 0, "BrowserSignin": 0,
		"AutofillAddressEnabled": false, "AutofillCreditCardEnabled": false, "PasswordManagerEnabled": false, "DefaultSearchProviderEnabled": false,
	})
	for i, file := range []struct{ path, text string }{
		{bundlePath, string(bundle)},
		{"/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"}, // the host's would turn names into bare addresses
		{"/etc/resolv.conf", "nameserver 127.0.0.1\n"},
		{"/etc/chromium/policies/managed/remit.json", string(policy)},
		{"/etc/opt/chrome/policies/managed/remit.json", string(policy)},
		{"/etc/opt/chrome_for_testing/policies/managed/remit.json", string(policy)},
		// Its own sandbox needs user namespaces, and it is in ours.
		{"/etc/chromium.d/remit", `CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox --disable-gpu --no-first-run --disable-background-networking --disable-component-update --disable-sync --disable-features=AimEnabled,AutofillServerCommunication,OptimizationHints,PreconnectToSearch"` + "\n"},
	} {
		mounts = append(mounts, Mount{Path: file.path, Host: filepath.Join(dir, "setting-"+string(rune('a'+i)))})
		if err := os.WriteFile(mounts[i].Host, []byte(file.text), 0o644); err != nil {
			return nil, err
		}
	}
	return mounts, nil
}
