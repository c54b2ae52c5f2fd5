// Package client asks a server, over the HTTP API, for what a command would
// otherwise do in its own home.
package client
