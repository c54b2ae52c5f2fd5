package library

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/textfile"
)

const maxCacheBytes = 256 << 20

// cache keeps one root's listings between processes. The zero cache keeps nothing.
//
// Its file is a SHA-256 and then the listings. The sum also covers the key, so
// a file that is damaged, or that another build wrote, or that is older than a
// reload, reads as empty.
type cache struct{ path, key string }

// cached is a listing that holds for as long as its folder's stamp does.
type cached struct {
	Listing Listing
	Stamp   uint64
}

// build tells this program from any other, which might read a skill differently.
var build = sync.OnceValue(func() string {
	path, _ := os.Executable()
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
})

func cacheOf(dir, root string, maxBytes int64, generation string) cache {
	if dir == "" || build() == "" {
		return cache{}
	}
	name := sha256.Sum256(fmt.Append(nil, root, maxBytes))
	return cache{filepath.Join(dir, fmt.Sprintf("%x", name[:12])), build() + " " + generation}
}

func (c cache) sum(content []byte) []byte {
	h := sha256.New()
	h.Write([]byte(c.key + "\n"))
	h.Write(content)
	return h.Sum(nil)
}

// read returns the listings by location.
func (c cache) read() map[string]*cached {
	data, err := textfile.Load(os.OpenFile, c.path, maxCacheBytes)
	var listings []cached
	if err != nil || len(data) < sha256.Size || !bytes.Equal(data[:sha256.Size], c.sum(data[sha256.Size:])) ||
		gob.NewDecoder(bytes.NewReader(data[sha256.Size:])).Decode(&listings) != nil {
		return nil
	}
	known := make(map[string]*cached, len(listings))
	for i := range listings {
		known[listings[i].Listing.Location] = &listings[i]
	}
	return known
}

func (c cache) write(listings []cached) {
	var content bytes.Buffer
	if c.path != "" && gob.NewEncoder(&content).Encode(listings) == nil {
		_ = disk.Replace(c.path, append(c.sum(content.Bytes()), content.Bytes()...), 0o600) // the next listing is only slower
	}
}
