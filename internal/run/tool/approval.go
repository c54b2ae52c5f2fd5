package tool

import (
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
)

// ExecArguments are those of Exec. The rules and the tool read a call into the same type.
type ExecArguments struct {
	Command string  `json:"command"`
	Seconds float64 `json:"timeout_s"`
}

// Matches reports whether all of text fits a pattern in which "*" stands for any text.
func Matches(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}

// NeedsApproval returns the first rule that holds a call back. A command is
// matched whatever its case, its spacing, its quotes and its backslashes.
func NeedsApproval(rules []event.ApprovalRule, name, arguments string) (event.ApprovalRule, bool) {
	var args ExecArguments
	if len(rules) > 0 && name == Exec {
		_, _ = Decode(arguments, &args) // the tool reads them in the same way, and refuses what cannot be read
	}
	i := slices.IndexFunc(rules, func(r event.ApprovalRule) bool {
		pattern := strings.ReplaceAll(plainCommand(r.Command), " * ", " *") // the "*" may stand for no word at all
		return Matches(r.Tool, name) && Matches("*"+pattern+"*", plainCommand(args.Command)) && r.HTTP == ""
	})
	if i < 0 {
		return event.ApprovalRule{}, false
	}
	return rules[i], true
}

var unquote = strings.NewReplacer("\\\n", "", `\`, "", `"`, "", `'`, "")

func plainCommand(command string) string {
	return strings.Join(strings.Fields(strings.ToLower(unquote.Replace(command))), " ")
}
