// Package secret holds the values that a caller supplies for one request, and
// takes them out of text and files.
//
// A Set lives in memory only. However it is printed or marshalled, it shows its
// names and no value. Masking finds a value as it is, wrapped over lines, in
// base64 at any alignment, in hex, and with URL, JSON or shell escapes in any
// of those. It guards against accidents: a program that has a value can always
// hide it in a form of its own.
package secret

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/fault"
)

const (
	// minBytes keeps a mask from matching ordinary text all the time.
	minBytes  = 6
	maxBytes  = 32 << 10
	maxValues = 64
)

// Set is named values. It never changes, and the zero Set is empty.
type Set struct {
	// open is a function because reflection, and so fmt, cannot see into one.
	open func() *contents
}

type contents struct {
	values map[string]string
	hidden map[string]string // values that are masked and given to nobody, by label
	forms  []form
	// shapes, if set, chooses which values of a known shape are masked.
	shapes    func(value []byte) bool
	workspace string // whose credentials are among the forms
	anyShape  bool
	starts    func() *index
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w{0,127}$`)
	// reserved variables tell the sandbox, the loader or the shell how to work.
	reserved = regexp.MustCompile(`^(PATH|HOME|TMPDIR|SHELL|LANG|TERM|TZ|IFS|ENV|BASH_ENV|GCONV_PATH|WORKSPACE|OUTPUT|SKILLS|DELEGATIONS|(LD|DYLD)_.*)$`)
)

// New checks values, and returns them as a Set. No error quotes a value, or a
// malformed name, which may be a value in the wrong place.
func New(values map[string]string) (Set, error) {
	if len(values) > maxValues {
		return Set{}, invalid("there are %d secrets, and the limit is %d", len(values), maxValues)
	}
	names := slices.Sorted(maps.Keys(values))
	for _, name := range names {
		if err := check(name, values[name]); err != nil {
			return Set{}, err
		}
	}
	c := &contents{values: maps.Clone(values)}
	for _, name := range names {
		c.forms = append(c.forms, formsOf(name, values[name])...)
	}
	// Text is masked by a tool and again by the log, which must change nothing more.
	for _, name := range names {
		if marker := "[secret:" + name + "]"; c.set().Mask(marker) != marker {
			return Set{}, invalid("a secret's value is part of the words that would stand for %s, so it cannot be masked", name).WithHint("a value like that is no secret; leave it out, or change it")
		}
	}
	return c.set(), nil
}

func (c *contents) set() Set {
	c.starts = sync.OnceValue(func() *index { return indexOf(c.forms) })
	return Set{func() *contents { return c }}
}

func (s Set) contents() *contents {
	if s.open == nil {
		return &contents{}
	}
	return s.open()
}

// FromEnvironment takes each name's value from getenv.
func FromEnvironment(names []string, getenv func(string) string) (Set, error) {
	values := map[string]string{}
	for i, name := range names {
		if !variableName.MatchString(name) {
			return Set{}, invalid("a secret is given by the name of an environment variable, never by its value").
				WithHint("export TOKEN=… and pass --secret TOKEN")
		}
		if values[name] = getenv(name); values[name] != "" {
			continue
		}
		if name != strings.ToUpper(name) { // --secret $TOKEN, most likely
			return Set{}, fault.New("secret_unset", "secret %d of those given names no environment variable that is set", i+1).
				WithHint("pass the variable's name, without a $")
		}
		return Set{}, fault.New("secret_unset", "the environment variable %s is not set, or is empty", name).WithHint("export it, or leave out --secret %s", name)
	}
	return New(values)
}

// CheckName refuses one that no secret can have.
func CheckName(name string) error {
	switch {
	case !variableName.MatchString(name):
		return invalid("a secret's name must be that of an environment variable").WithHint("use letters, digits and _, and no digit first")
	case reserved.MatchString(name):
		return invalid("%s cannot be a secret, because commands depend on it", name).WithHint("choose another name")
	}
	return nil
}

func check(name, value string) error {
	switch err := CheckName(name); {
	case err != nil:
		return err
	case len(value) > maxBytes:
		return invalid("the value of %s has more than %d bytes", name, maxBytes)
	case strings.ContainsRune(value, 0):
		return invalid("the value of %s holds a NUL byte, which an environment cannot", name).WithHint("pass it in base64")
	case tooShort(value):
		return invalid("the value of %s is too short to be masked", name).WithHint("a secret needs %d characters besides spaces, + and :", minBytes)
	}
	return nil
}

// tooShort leaves out the white space at the ends, of any script, as the forms do.
func tooShort(value string) bool { return substance(strings.TrimSpace(value)) < minBytes }

func invalid(format string, args ...any) *fault.Error {
	return fault.New("secret_invalid", format, args...)
}

// Required is the error for names that something needs and the caller did not supply.
func Required(who string, names []string) *fault.Error {
	noun := "secret"
	if len(names) > 1 {
		noun = "secrets"
	}
	return fault.New("secret_required", "%s needs the %s %s", who, noun, strings.Join(names, ", ")).
		WithOption(`pass {}, or "secrets" in the request`, "secret", names...)
}

// Names lists the set's names in order.
func (s Set) Names() []string { return slices.Sorted(maps.Keys(s.contents().values)) }

// Missing returns those of names that the set lacks.
func (s Set) Missing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), s.Has)
}

// Has reports whether the set has a value for name.
func (s Set) Has(name string) bool { return s.contents().values[name] != "" }

// Reveal returns the values by name, for a request to a server.
func (s Set) Reveal() map[string]string { return maps.Clone(s.contents().values) }

// UnmarshalJSON takes values by name.
func (s *Set) UnmarshalJSON(data []byte) (err error) {
	var values map[string]string
	if err = json.Unmarshal(data, &values); err == nil {
		*s, err = New(values)
	}
	return err
}

// Masks reports whether there is anything to mask.
func (s Set) Masks() bool { return s.contents().masks() }

func (c *contents) masks() bool { return len(c.forms) > 0 || c.shapes != nil }

// Environ returns NAME=value for each of names that the set has.
func (s Set) Environ(names []string) (env []string) {
	for _, name := range names {
		if s.Has(name) {
			env = append(env, name+"="+s.contents().values[name])
		}
	}
	return env
}

// Hiding returns a set that masks value too, as label, but gives it to nobody.
// A value that is too short or too long to be masked is passed over.
func (s Set) Hiding(label, value string) Set {
	if tooShort(value) || len(value) > maxBytes {
		return s
	}
	c := *s.contents()
	c.forms, c.hidden = slices.Concat(c.forms, formsOf(label, value)), map[string]string{label: value}
	maps.Insert(c.hidden, maps.All(s.contents().hidden))
	return c.set()
}

// HidingAll is Hiding for all that other masks by value.
func (s Set) HidingAll(other Set) Set {
	values := other.Recipe().Values
	for _, label := range slices.Sorted(maps.Keys(values)) {
		s = s.Hiding(label, values[label])
	}
	return s
}

// Recipe is what another process needs to mask as a Set does.
type Recipe struct {
	Values    map[string]string
	Workspace string
	AnyShape  bool
}

// Recipe has the values in clear.
func (s Set) Recipe() Recipe {
	c := s.contents()
	r := Recipe{map[string]string{}, c.workspace, c.anyShape}
	maps.Copy(r.Values, c.values)
	maps.Copy(r.Values, c.hidden)
	return r
}

// Set gives nobody a value.
func (r Recipe) Set() (s Set) {
	for label, value := range r.Values {
		s = s.Hiding(label, value)
	}
	if r.Workspace != "" {
		return InWorkspace(r.Workspace).Masking(s, r.AnyShape)
	}
	return s
}

// String shows the names.
func (s Set) String() string { return "secrets[" + strings.Join(s.Names(), " ") + "]" }

// MarshalJSON writes the names.
func (s Set) MarshalJSON() ([]byte, error) { return json.Marshal(s.Names()) }

// StandIn is what a command has in the place of a secret that only some hosts may get. No encoding of a URL or of JSON changes it.
func StandIn(name string) string { return "standin-" + name + "-remit" }

// StandingIn returns a set that gives out stand-ins for those names, and masks as s does.
func (s Set) StandingIn(names []string) Set {
	return Set{sync.OnceValue(func() *contents {
		c := *s.contents()
		c.values, c.hidden = maps.Clone(c.values), s.Recipe().Values
		for _, name := range names {
			if s.Has(name) {
				c.values[name] = StandIn(name)
			}
		}
		return &c
	})}
}
