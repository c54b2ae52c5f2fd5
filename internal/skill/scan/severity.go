package scan

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

// Severity says how much a finding should weigh.
type Severity string

// The severities. Only Critical blocks an install.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
	Info     Severity = "info"
)

var ascending = []Severity{Info, Low, Medium, High, Critical}

// ParseSeverity reads a severity's name, in either case.
func ParseSeverity(name string) (Severity, error) {
	if s := Severity(strings.ToLower(strings.TrimSpace(name))); s.rank() >= 0 {
		return s, nil
	}
	return "", fault.New("severity_invalid", "%q is not a severity", name).WithHint("use critical, high, medium, low or info")
}

// AtLeast reports whether s is as grave as floor, or graver.
func (s Severity) AtLeast(floor Severity) bool { return s.rank() >= floor.rank() }

// GraverFirst orders severities for a sort.
func GraverFirst(a, b Severity) int { return b.rank() - a.rank() }

func (s Severity) rank() int { return slices.Index(ascending, s) }

func (s Severity) atMost(ceiling Severity) Severity {
	if s.AtLeast(ceiling) {
		return ceiling
	}
	return s
}
