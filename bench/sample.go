package main

import (
	"fmt"
	"slices"
	"strconv"
)

// sample is one figure from each round.
type sample []float64

// samples gathers the figures of the rounds, by name.
type samples map[string]sample

func (s samples) add(prefix string, found figures) {
	for name, value := range found {
		s[prefix+name] = append(s[prefix+name], value)
	}
}

func (s sample) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	at := q * float64(len(s)-1)
	below := int(at)
	return sorted[below] + (at-float64(below))*(sorted[min(below+1, len(s)-1)]-sorted[below])
}

func (s sample) median() float64 { return s.quantile(0.5) }

// over divides round by round.
func (s sample) over(other sample) sample {
	ratios := make(sample, min(len(s), len(other)))
	for i := range ratios {
		ratios[i] = s[i] / other[i]
	}
	return ratios
}

func (s sample) String() string {
	if len(s) == 1 {
		return number(s[0])
	}
	return fmt.Sprintf("%s (%s to %s)", number(s.median()), number(slices.Min(s)), number(slices.Max(s)))
}

func number(x float64) string {
	switch {
	case x >= 100:
		return strconv.FormatFloat(x, 'f', 0, 64)
	case x >= 10:
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', 2, 64)
}

func show(label string, s sample) { fmt.Printf("  %-58s %s\n", label, s) }

func atLeast(label string, s sample, target float64) {
	judge(label, s, "at least", target, s.median() >= target)
}

func atMost(label string, s sample, target float64) {
	judge(label, s, "at most", target, s.median() <= target)
}

func judge(label string, s sample, bound string, target float64, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	fmt.Printf("  %-58s %-26s %s: %s %g\n", label, s, verdict, bound, target)
}
