package event

import (
	"errors"
	"strings"
)

// The kinds of object that an export leaves out when it is asked to.
const (
	Skills  = "skills"
	Bodies  = "bodies"
	Outputs = "outputs"
)

// ErrWithheld is matched by the error of a Fetch for an object that its record was made without.
var ErrWithheld = errors.New("a part was left out of the export")

const referenceStart = "[withheld:"

// Reference is what stands for a text in a request's digest, and for the text itself where that is withheld.
func Reference(text string) string {
	if IsReference(text) {
		return text
	}
	return referenceStart + Digest([]byte(text)) + "]"
}

// IsReference reports whether a text only stands for one.
func IsReference(text string) bool {
	digest, has := strings.CutPrefix(text, referenceStart)
	return has && len(digest) == 65 && IsDigest(strings.TrimSuffix(digest, "]"))
}

// OrReference is a Fetch that gives a reference for what is withheld.
func OrReference(fetch Fetch) Fetch {
	return func(digest string) ([]byte, error) {
		content, err := fetch(digest)
		if errors.Is(err, ErrWithheld) {
			return []byte(referenceStart + digest + "]"), nil
		}
		return content, err
	}
}
