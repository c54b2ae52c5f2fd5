package fault

import "strings"

// Nearest returns the candidate that word is most likely a misspelling of, or
// "" when none is close.
func Nearest(word string, candidates []string) string {
	typed := []rune(strings.ToLower(word))
	best, least := "", max(2, len(typed)/3)+1
	for _, candidate := range candidates {
		known := []rune(strings.ToLower(candidate))
		if max(len(typed)-len(known), len(known)-len(typed)) >= least {
			continue
		}
		if d := distance(typed, known); d < least && d < len(known) {
			best, least = candidate, d
		}
	}
	return best
}

// distance is the Levenshtein distance.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i, x := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j, y := range b {
			if x != y {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
