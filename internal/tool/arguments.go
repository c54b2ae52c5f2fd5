package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/remit/remit/internal/fault"
)

// New makes a Tool whose arguments are decoded into A before run sees them.
func New[A any](name string, effect Effect, run func(context.Context, Call, A) (Result, error)) Tool {
	return Tool{Name: name, Effect: effect, Run: func(ctx context.Context, call Call) (Result, error) {
		var args A
		if err := decode(call.Arguments, &args); err != nil {
			return Failure(err), nil
		}
		return run(ctx, call, args)
	}}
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

func decode(arguments string, into any) error {
	if strings.TrimSpace(arguments) == "" {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(arguments))
	err := decoder.Decode(into)
	var mistyped *json.UnmarshalTypeError
	switch {
	case err == nil && strings.TrimSpace(arguments[decoder.InputOffset():]) == "":
		return nil
	case err == nil:
		return Invalid("the arguments are not valid JSON: text follows the object").WithHint("send one JSON object")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Invalid("the arguments are not valid JSON: they were cut short").WithHint("call again, with less text if they were long")
	case errors.As(err, &mistyped) && mistyped.Field != "":
		return Invalid("argument %q must be %s, not a JSON %s", mistyped.Field, fault.JSONKind(mistyped.Type), mistyped.Value)
	case errors.As(err, &mistyped):
		return Invalid("the arguments must be a JSON object, not a JSON %s", mistyped.Value)
	default:
		return Invalid("the arguments are not valid JSON: %v", err).WithHint("send one JSON object")
	}
}
