package tool

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

// New makes a Tool whose arguments are decoded into A before run sees them.
// Its result ends in a line about any that A does not have.
func New[A any](name string, effect Effect, run func(context.Context, Call, A) (Result, error)) Tool {
	return Tool{Name: name, Effect: effect, Run: func(ctx context.Context, call Call) (result Result, err error) {
		var args A
		unknown, invalid := Decode(call.Arguments, &args)
		if invalid != nil {
			result = Failure(invalid)
		} else if result, err = run(ctx, call, args); err != nil {
			return result, err
		}
		result.Text += ignoredNote(unknown)
		return result, nil
	}}
}

func ignoredNote(unknown []Unknown) string {
	if len(unknown) == 0 {
		return ""
	}
	const most = 5
	var names []string
	for _, u := range unknown[:min(len(unknown), most)] {
		names = append(names, fmt.Sprintf("%.60q", u.Name))
	}
	if len(unknown) > most {
		names = append(names, "…")
	}
	return fmt.Sprintf("\n[ignored: this tool has no argument %s; it has %s]", strings.Join(names, " or "), strings.Join(unknown[0].Known, ", "))
}

var endingNote = regexp.MustCompile(`^\n\[ignored: this tool has no argument .*\]$`)

// WithoutNote is a result's text without the line about unknown arguments, which repeats the model's own words.
func WithoutNote(text string) string {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 && endingNote.MatchString(text[last:]) {
		return text[:last]
	}
	return text
}

// Failure is the result that tells the model of err, with the code in the text.
func Failure(err error) Result {
	f := fault.From(err)
	return Result{Code: f.Code, Text: fmt.Sprintf("error (%s): %s", f.Code, f.Text())}
}

// Invalid is the error for arguments that a tool cannot use.
func Invalid(format string, args ...any) *fault.Error {
	return fault.New("tool_arguments_invalid", format, args...)
}
