package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/report"
	"github.com/remit/remit/internal/run/finding"
)

// Kinds of flag that several verbs have. Each is checked as it is read, so a wrong value starts no work.

// plainFlagError words a value's refusal without the names of Go's parsers.
func plainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if near := fault.Nearest(unknown.GetSpecifiedName(), names); near != "" && unknown.GetSpecifiedShortnames() == "" {
			return fmt.Errorf("%w; did you mean --%s?", err, near)
		}
	}
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err
	}
	f := invalid.GetFlag()
	hints := map[string]string{"bool": "give true or false, or no value", "duration": "write it like 30s or 5m"}
	name := "--" + f.Name
	if f.Shorthand != "" {
		name += " (-" + f.Shorthand + ")"
	}
	return fmt.Errorf("%s cannot be %q: %s", name, invalid.GetValue(), cmp.Or(hints[f.Value.Type()], invalid.Unwrap().Error()))
}

// wholeNumber has a least value.
type wholeNumber struct {
	n     *int
	least int
}

func whole(n *int, fallback, least int) wholeNumber {
	*n = fallback
	return wholeNumber{n, least}
}

func (w wholeNumber) String() string { return strconv.Itoa(*w.n) }

func (wholeNumber) Type() string { return "int" }

func (w wholeNumber) Set(typed string) error {
	n, err := strconv.ParseInt(typed, 10, 32)
	if *w.n = int(n); err != nil || *w.n < w.least {
		return fmt.Errorf("give a whole number from %d up", w.least)
	}
	return nil
}

func limitFlag(cmd *cobra.Command, limit *int) {
	cmd.Flags().Var(whole(limit, 10, 0), "limit", "show at most `N` skills; 0 is no limit")
}

// outputFile is the path of a file that a verb is to write.
type outputFile string

// archiveFlag adds the -o of a verb that can only write to a file.
func archiveFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().VarP((*outputFile)(path), "output", "o", "write the ZIP archive to `FILE`")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *path == "" {
			return errors.New("the file to write is missing: add -o FILE")
		}
		return nil
	}
}

func (o *outputFile) String() string { return string(*o) }

func (*outputFile) Type() string { return "string" }

// Set refuses what a finished file could not be renamed to, and a device or a pipe, which it would replace.
func (o *outputFile) Set(path string) error {
	if path == "" || path == "-" {
		return errors.New("name a file")
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is a folder or a device; name a file")
	}
	if info, err := os.Stat(filepath.Dir(path)); !errors.Is(err, fs.ErrPermission) && (err != nil || !info.IsDir()) {
		return fmt.Errorf("there is no folder %s", filepath.Dir(path))
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 { // the link is to stay, as /dev/stdout must
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return errors.New("it is a link that leads to no file")
		}
	}
	*o = outputFile(path)
	return nil
}

// threshold is --fail-on: a severity, or never.
type threshold string

const never threshold = "never"

func (t *threshold) flag(cmd *cobra.Command, fallback threshold) {
	*t = fallback
	cmd.Flags().Var(t, "fail-on", "exit with 1 at a finding of this `SEVERITY` or a higher one: "+thresholds())
}

func thresholds() string { return strings.Join(finding.Severities(), ", ") + " or " + string(never) }

func (t *threshold) String() string { return string(*t) }

func (*threshold) Type() string { return "string" }

func (t *threshold) Set(typed string) error {
	if strings.EqualFold(typed, string(never)) {
		*t = never
	} else if severity, err := finding.Severity(typed); err == nil {
		*t = threshold(severity)
	} else {
		return errors.New("give " + thresholds())
	}
	return nil
}

func (t *threshold) check(r *report.Report) error {
	if *t == never {
		return nil
	}
	return r.Gate(string(*t))
}

// optional adds a flag whose text stays nil unless it is given.
func optional(cmd *cobra.Command, text **string, name, usage string) {
	cmd.Flags().Func(name, usage, func(typed string) error { *text = &typed; return nil })
}

// printedFormat is the format of a report that goes to stdout, where --json allows only JSON.
func (c *cli) printedFormat(given string) (string, error) {
	switch {
	case !c.JSON:
		return cmp.Or(given, "md"), nil
	case given == "" || given == "json" || given == "sarif":
		return cmp.Or(given, "json"), nil
	}
	return "", fmt.Errorf("--json and --format %s ask for different things: leave out one of the two", given)
}
