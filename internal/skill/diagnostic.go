package skill

import (
	"fmt"

	"github.com/remit/remit/internal/base/fault"
)

// Severity says whether a Diagnostic keeps a skill from being used.
type Severity string

// The severities. A skill with an error is invalid.
const (
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)

// CodeNameAliased marks a skill that calls itself by a legacy id.
const CodeNameAliased = "skill_name_aliased"

// Diagnostic is something wrong with a skill.
type Diagnostic struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"` // the cause, then the way out
	File     string   `json:"file"`    // within the bundle
	Line     int      `json:"line"`
}

func (d Diagnostic) refusal() error {
	return fault.New("skill_invalid", "%s:%d: %s", d.File, d.Line, d.Message)
}

func (l *loader) warn(code string, line int, format string, args ...any) {
	l.report(SeverityWarning, code, line, fmt.Sprintf(format, args...))
}

func (l *loader) fail(code string, line int, format string, args ...any) {
	l.report(SeverityError, code, line, fmt.Sprintf(format, args...))
}

func (l *loader) report(severity Severity, code string, line int, message string) {
	l.doc.Diagnostics = append(l.doc.Diagnostics, Diagnostic{Code: code, Severity: severity, Message: message, File: l.file, Line: max(line, 1)})
}
