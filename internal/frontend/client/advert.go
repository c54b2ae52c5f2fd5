package client

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/remit/remit/internal/base/disk"
)

// advert tells the commands of a home how to reach a server of that home. It is a
// file in servers/, and counts only while its server holds a lock on it.
type advert struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
	// Certificate is the very one that the server presents, so its names do not matter.
	Certificate []byte `json:"certificate,omitempty"`
}

// Advertise offers the server at addr to the commands of its home, until withdraw
// is called or the process ends. The secret is an admin's, and config may be nil.
func Advertise(home string, addr net.Addr, config *tls.Config, secret string) (withdraw func(), err error) {
	host, port, err := net.SplitHostPort(addr.String())
	if err != nil {
		return nil, err
	}
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	a := advert{URL: "http://" + net.JoinHostPort(host, port), Secret: secret}
	if config != nil {
		a.URL, a.Certificate = "https://"+net.JoinHostPort(host, port), config.Certificates[0].Certificate[0]
	}
	content, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	advertised(home) // clears what killed servers left

	// It gets its name once it is locked, so that no reader takes it for stale.
	staged := filepath.Join(home, "servers", rand.Text())
	if err := disk.Replace(staged, content, 0o600); err != nil {
		return nil, err
	}
	lock, path := flock.New(staged), staged+".json"
	if err = lock.Lock(); err == nil {
		err = os.Rename(staged, path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(staged), lock.Close())
	}
	return func() { _, _ = os.Remove(path), lock.Close() }, nil // without its lock, a file that stays is stale
}

// advertised returns the live servers of a home, and removes the files of the dead.
func advertised(home string) (live []advert) {
	dir := filepath.Join(home, "servers")
	entries, _ := os.ReadDir(dir) // most homes have no such folder
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if stale, err := lock.TryRLock(); stale {
			_, _ = os.Remove(path), lock.Close() // the next reader tries again
		} else if err == nil {
			var a advert
			if content, err := os.ReadFile(path); err == nil && json.Unmarshal(content, &a) == nil {
				live = append(live, a)
			}
		}
	}
	return live
}
