package broker

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

// private matches the ways to name the tool's home, or its environment, without the folder's name.
var private = regexp.MustCompile(`(^|[=@]|^-\w)~(/|$)|\$\{?HOME\b|(^|/)proc/.*\benviron\b`)

// permit returns why a call may not run. masked is args with every credential masked.
func (b *Broker) permit(args, masked []string) error {
	refuse := func(format string, args ...any) *fault.Error {
		return fault.New("integration_refused", format, args...)
	}
	for _, rule := range b.Deny {
		if denies(strings.Fields(rule), args) {
			return refuse("the settings deny %q", rule).WithHint("do without it; if those words were only text, pass the text as input")
		}
	}
	allows := func(rule string) bool {
		words := strings.Fields(rule)
		return len(args) >= len(words) && slices.Equal(args[:len(words)], words)
	}
	switch {
	case len(b.Allow) > 0 && !slices.ContainsFunc(b.Allow, allows):
		return refuse("the settings do not allow this call").WithHint("begin with one of these, and put flags after it: %s", strings.Join(b.Allow, ", "))
	case !slices.Equal(args, masked):
		return refuse("an argument holds a secret, which other processes could read there").WithHint("the tool has its own credentials; pass anything else as input")
	case slices.ContainsFunc(args, func(arg string) bool {
		return strings.Contains(arg, filepath.Base(b.home())) || private.MatchString(arg)
	}):
		return refuse("an argument names the place of the tool's credentials").WithHint("the tool shares no files with you; use its input and output")
	}
	return nil
}

// denies knows no tool's grammar, so it errs towards refusing: the rule's words
// must occur in their order with anything between them, and its flags anywhere.
func denies(rule, args []string) bool {
	rest := args
	for _, word := range rule {
		if strings.HasPrefix(word, "-") {
			if !slices.ContainsFunc(args, func(arg string) bool { return setsFlag(word, arg) }) {
				return false
			}
			continue
		}
		i := slices.IndexFunc(rest, func(arg string) bool { return strings.EqualFold(strings.TrimSpace(arg), word) })
		if i < 0 {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}

// setsFlag sees a flag with a value joined to it, a long one that is cut short
// or has one dash, and a short one in a cluster.
func setsFlag(flag, arg string) bool {
	name := strings.TrimLeft(flag, "-")
	given, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	switch long := strings.HasPrefix(arg, "--"); {
	case !strings.HasPrefix(arg, "-") || given == "":
		return false
	case len(name) == 1:
		return given == name || !long && strings.Contains(given, name)
	case long:
		return strings.HasPrefix(strings.ToLower(name), strings.ToLower(given))
	}
	return strings.EqualFold(name, given)
}
