// Package wire is what the providers share between the neutral form and HTTP:
// reading their settings, mending a history so that a strict server takes it,
// the connection with its bounds, and naming what went wrong.
//
// It guarantees that an exchange ends when the server stalls or floods, that a
// key goes to the configured server alone, and that no error holds a credential.
package wire

import (
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

// ParseAddress reads the value of setting as people type it. With no scheme,
// port 443 and a public name with no port mean https, and all else http. The
// path comes back with no trailing slash.
func ParseAddress(setting, typed string) (*url.URL, error) {
	typed = Unquote(typed)
	schemeless := !strings.Contains(typed, "://")
	if schemeless {
		if ip, err := netip.ParseAddr(typed); err == nil && ip.Is6() {
			typed = "[" + typed + "]"
		}
		typed = "http://" + typed
	}
	address, err := url.Parse(typed)
	if err != nil || !usable(address) {
		// The value stays out of the message, since it may hold a password.
		return nil, fault.New(model.CodeInvalid, "%s is not an http or https address", setting).
			WithHint("write it like https://host:port/path, and percent-encode any password in it")
	}
	if host := address.Hostname(); host == "" || net.ParseIP(host).IsUnspecified() {
		// A server's listening address, which means this machine.
		address.Host = strings.TrimSuffix("127.0.0.1:"+address.Port(), ":")
	}
	if port := address.Port(); schemeless && (port == "443" || port == "" && public(address.Hostname())) {
		address.Scheme = "https"
	}
	address.Path, address.RawPath, address.Fragment = strings.TrimRight(address.Path, "/"), "", ""
	return address, nil
}

func usable(address *url.URL) bool {
	if port := address.Port(); port != "" {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return false
		}
	}
	// A password with a bare "/", "?" or "#" in it parses as a host and a path.
	strayPassword := strings.Contains(strings.ReplaceAll(address.Path, "/@", "/")+address.RawQuery+address.Fragment, "@")
	return (address.Scheme == "http" || address.Scheme == "https") && address.Host != "" && !strayPassword
}

func public(host string) bool {
	if ip := net.ParseIP(host); ip != nil {
		return !ip.IsLoopback() && !ip.IsPrivate()
	}
	return strings.Contains(host, ".") && !strings.HasSuffix(host, ".localhost")
}

// Unquote removes the space and quotes that env files leave around a value.
func Unquote(value string) string {
	return strings.Trim(value, " \t\r\n\"'")
}
