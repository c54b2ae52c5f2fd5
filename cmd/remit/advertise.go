package main

import (
	"net"

	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/api"
	"github.com/remit/remit/internal/client"
)

// advertise lets the commands of this home hand their work to the server, with the rights that they have in the home.
func (c *cli) advertise(addr net.Addr, opts api.Options) (withdraw func(), err error) {
	home, err := c.options.Home()
	if err != nil {
		return nil, err
	}
	secret := access.NewSecret()
	opts.Secrets[secret] = access.Local
	return client.Advertise(home, addr, opts.TLS, secret)
}
