package app

import "os"

// Home is the folder that Open would open. It need not exist.
func (o Options) Home() (string, error) {
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	return findHome(o.Getenv)
}
