package hosttool

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
)

func (h Host) exec(ctx context.Context, call tool.Call, args tool.ExecArguments) (tool.Result, error) {
	if strings.TrimSpace(args.Command) == "" {
		return tool.Failure(missing("command")), nil
	}
	if args.Seconds < 0 {
		return tool.Failure(tool.Invalid(`argument "timeout_s" must not be negative`)), nil
	}
	if marker := secret.Marker(args.Command); marker != "" && h.Mounts.WorkspaceWritable {
		return tool.Failure(fault.New("secret_masked", "the command has %s, which only stands for a value and could be written over it, so it was not run", marker).
			WithHint("edit the file with str_replace, or match the line by its key")), nil
	}
	seconds := min(args.Seconds, h.Sandbox.Limits().MaxTimeout.Seconds())
	command := sandbox.Command{Script: args.Command, Mounts: h.Mounts, Timeout: time.Duration(seconds * float64(time.Second)), Filter: h.Secrets.Writer, Secrets: h.Secrets}
	if h.Equip != nil {
		if err := h.Equip(ctx, call, &command); err != nil {
			return tool.Result{}, err
		}
	}
	exit, err := h.Sandbox.Run(ctx, command)
	if err != nil {
		if ctx.Err() != nil {
			return tool.Result{}, ctx.Err()
		}
		return tool.Failure(err), nil
	}

	text, whole := excerpt(exit.Output)
	result := tool.Result{Text: text}
	if err := failure(exit, h.Sandbox.Limits()); err != nil {
		result = tool.Failure(err)
		result.Text += "\n" + text
	}
	if !whole {
		// The command has had its effects, so its record must outlast a stop.
		if result.Output, err = h.Store(context.WithoutCancel(ctx), exit.Output.Head); err != nil {
			return tool.Result{}, fmt.Errorf("store a command's output: %w", err)
		}
	}
	return result, nil
}

func failure(exit sandbox.Exit, limits sandbox.Limits) error {
	switch exit.Ending {
	case sandbox.TimedOut:
		return fault.New("command_timeout", "the command was killed after %gs", exit.Timeout.Seconds()).
			WithHint("do less in one call, or set timeout_s, up to %g", limits.MaxTimeout.Seconds())
	case sandbox.OutOfMemory:
		return fault.New("command_limit_exceeded", "the command was killed for using more than %d MiB of memory", limits.MemoryBytes>>20)
	case sandbox.TooManyProcesses:
		return fault.New("command_limit_exceeded", "the command was killed for running too many processes at once")
	case sandbox.TooMuchWritten:
		return fault.New("command_limit_exceeded", "the command was killed for writing more than %d MiB, and its temporary files were deleted", limits.DiskBytes>>20)
	case sandbox.DiskFull:
		return fault.New("command_limit_exceeded", "the command was killed because the disk is nearly full, and its temporary files were deleted").WithHint("delete what it left in /output")
	case sandbox.Cancelled, sandbox.Lost:
		return fault.New("tool_outcome_unknown", "the command was stopped before it ended, and may have done part of its work").
			WithHint("check what it did before you repeat it")
	}
	switch exit.Status {
	case 0:
		return nil
	case 128 + int(syscall.SIGXFSZ):
		return fault.New("command_failed", "exit status %d", exit.Status).WithHint("a file may hold at most %d bytes", limits.FileBytes)
	default:
		return fault.New("command_failed", "exit status %d", exit.Status)
	}
}

// excerpt is what the model sees of an output, and whether that is all of it.
func excerpt(o sandbox.Output) (text string, whole bool) {
	if o.Total == 0 {
		return "[no output]", true
	}
	kept := "the log keeps all of it"
	if int64(len(o.Head)) < o.Total {
		kept = fmt.Sprintf("the log keeps the first %d", len(o.Head))
	}

	start := o.Head
	if len(o.Tail) > len(start) && int64(len(o.Tail)) == o.Total {
		start = o.Tail
	}
	if int64(len(start)) == o.Total && utf8.RuneCount(start) <= maxChars {
		if text = printable(start); text == string(start) {
			return text, true
		}
		return fmt.Sprintf("%s\n[bytes that are not text are shown as \uFFFD; the output has %s, and %s]", text, count(o.Total, "byte"), kept), false
	}

	head := firstChars(start, maxChars/2)
	rest := o.Total - int64(len(head))
	tail := lastChars(o.Tail[max(0, int64(len(o.Tail))-rest):], maxChars/2)
	return fmt.Sprintf("%s\n[cut: %s left out here; the output has %d, and %s]\n%s",
		printable(head), count(rest-int64(len(tail)), "byte"), o.Total, kept, printable(tail)), false
}

func missing(argument string) error { return tool.Invalid("argument %q is required", argument) }
