package broker

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/secret"
)

const maxCredentialBytes = 32 << 10

// word is an address with a password in it, or else a run of a token's characters.
var word = regexp.MustCompile(`\w+://[^\s/:@]*:([^\s/@]+)@[^\s"']*|[\w.~+/%-]{12,}`)

// withCredentials adds to masks each file that the settings list, and each word
// in it that could be a token. If one cannot be read, nothing may be shown.
func (b *Broker) withCredentials(masks secret.Set) (secret.Set, error) {
	for _, name := range b.Mask {
		content, err := b.readCredentials(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil || len(content) > maxCredentialBytes {
			return masks, fault.New("integration_failed", "%s, whose credentials must be masked, is not a readable file of at most %d KiB", name, maxCredentialBytes>>10)
		}
		masks = masks.Hiding(b.Name, content)
		for _, match := range word.FindAllStringSubmatch(content, -1) {
			if w, password := match[0], match[1]; password != "" || len(w) >= 24 || strings.ContainsAny(w, "0123456789") {
				masks = masks.Hiding(b.Name, cmp.Or(password, w))
			}
		}
	}
	return masks, nil
}

// readCredentials follows no link out of the home, which the tool can write.
func (b *Broker) readCredentials(name string) (string, error) {
	root, err := os.OpenRoot(b.home())
	if err != nil {
		return "", err
	}
	defer root.Close()
	content, err := textfile.Load(root.OpenFile, name, maxCredentialBytes)
	return string(content), err
}
