package fault

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word is most likely a misspelling of, or
// "" when none is close.
func Nearest(word string, candidates []string) string {
	typed := utf8.RuneCountInString(word)
	best, least := "", max(2, typed/3)+1
	for _, candidate := range candidates {
		known := utf8.RuneCountInString(candidate)
		if max(typed-known, known-typed) >= least {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d < least && d < known {
			best, least = candidate, d
		}
	}
	return best
}
