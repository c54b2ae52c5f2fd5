package eventlog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// Vault has the private values of one run that this process knows. Its sessions put a marker
// in the place of each before they store an event, and the same text comes back from Reveal.
type Vault struct {
	mu       sync.Mutex
	values   []*private // longest first
	byText   map[string]*private
	byMarker map[string]*private
	unlisted []*private // that have a marker which no stored event lists yet
}

type private struct {
	kind, text string
	// These are set once it has stood in a text.
	digest, marker string
	object         []byte // until it is stored
}

// Vault returns that of a run. It lasts for as long as a caller, or a Session of the run, has it.
func (l *Log) Vault(run string) *Vault {
	l.vaultsMu.Lock()
	defer l.vaultsMu.Unlock()
	if v := l.vaults[run].Value(); v != nil {
		return v
	}
	v := &Vault{byText: map[string]*private{}, byMarker: map[string]*private{}}
	for _, dir := range append([]string{string(l.home)}, l.opts.LocalPaths...) {
		v.Keep(event.LocalPath, dir)
	}
	l.vaults[run] = weak.Make(v)
	runtime.AddCleanup(v, func(run string) {
		l.vaultsMu.Lock()
		defer l.vaultsMu.Unlock()
		if l.vaults[run].Value() == nil {
			delete(l.vaults, run)
		}
	}, run)
	return v
}

// Keep makes a value private from now on.
func (v *Vault) Keep(kind, text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.keep(kind, text)
}

func (v *Vault) keep(kind, text string) *private {
	p := v.byText[text]
	if p == nil {
		p = &private{kind: kind, text: text}
		// A path such as /app is also a part of much that is no path.
		if v.byText[text] = p; text != "" && (kind != event.LocalPath || strings.Count(text, "/") > 1) {
			i, _ := slices.BinarySearchFunc(v.values, len(text), func(other *private, size int) int { return size - len(other.text) })
			v.values = slices.Insert(v.values, i, p)
		}
	}
	return p
}

func (v *Vault) markerOf(p *private) string {
	if p.marker == "" {
		p.object = event.NewPrivate(p.text)
		p.digest = event.Digest(p.object)
		p.marker = event.Marker(p.kind, p.digest)
		v.byMarker[p.marker], v.unlisted = p, append(v.unlisted, p)
	}
	return p.marker
}

// Conceal returns text with a marker for each private value. The run's next event lists those that are new.
func (v *Vault) Conceal(text string) string { return v.ConcealAs(text, event.AnyText) }

var absolutePath = regexp.MustCompile(`(^|[\s"'(=]|script/)(/[^\s"':;,()/]+)(/[^\s"':;,()]+)`)

// virtual are the folders that agents know.
var virtual = []string{"/workspace", "/output", "/skills", "/delegations"}

// ConcealAs is Conceal for a kind of text.
func (v *Vault) ConcealAs(text string, kind event.Text) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch kind {
	case event.PathText: // the last part stays, as a name for it
		path := strings.TrimPrefix(text, "script/")
		if dir := filepath.Dir(path); filepath.IsAbs(path) && dir != "/" {
			if strings.Count(dir, "/") == 1 { // too short to be looked for elsewhere
				v.keep(event.LocalPath, path)
			}
			return strings.Replace(text, dir, v.markerOf(v.keep(event.LocalPath, dir)), 1)
		}
		return text
	case event.OwnWords:
		for _, found := range absolutePath.FindAllStringSubmatch(text, -1) {
			if _, absent := os.Lstat(found[2]); absent == nil && !slices.Contains(virtual, found[2]) {
				v.keep(event.LocalPath, found[2]+found[3])
			}
		}
	}
	for _, p := range v.values {
		if strings.Contains(text, p.text) {
			text = strings.ReplaceAll(text, p.text, v.markerOf(p))
		}
	}
	return text
}

// HasCredential reports whether text has one of the run's.
func (v *Vault) HasCredential(text string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.ContainsFunc(v.values, func(p *private) bool { return p.kind == event.Credential && strings.Contains(text, p.text) })
}

// Reveal puts back the values that the run has. Any other marker stays.
func (v *Vault) Reveal(text string) string { return v.reveal(text, "") }

func (v *Vault) reveal(text, kind string) string {
	return event.MapMarkers(text, func(marker string) string { return v.valueOf(marker, kind) })
}

func (v *Vault) valueOf(marker, kind string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if p := v.byMarker[marker]; p != nil && p.kind == cmp.Or(kind, p.kind) {
		return p.text
	}
	return marker
}

// RevealPaths is Reveal for the paths of any run that this process is working on.
func (l *Log) RevealPaths(text string) string {
	return event.MapMarkers(text, func(marker string) string {
		l.vaultsMu.Lock()
		defer l.vaultsMu.Unlock()
		for _, held := range l.vaults {
			if v := held.Value(); v != nil {
				if path := v.valueOf(marker, event.LocalPath); path != marker {
					return path
				}
			}
		}
		return marker
	})
}

// Revealer returns a function that puts back a run's values of a kind, or with "" of any. It reads the run when it first meets a marker.
func (l *Log) Revealer(ctx context.Context, run, kind string) func(string) string {
	vault := sync.OnceValue(func() *Vault {
		v := l.Vault(run)
		_ = l.ReadRun(ctx, run, func(e event.Event) error { return v.learn(e, l.Fetch(ctx)) }) // what cannot be read stays a marker
		return v
	})
	return func(text string) string {
		if !event.HasMarker(text) {
			return text
		}
		return vault().reveal(text, kind)
	}
}

// maxListed bounds the private values of one event. The next lists those that are left.
const maxListed = 400

// concealed returns data as it is to be stored, what its event lists, and the objects that are new.
func (v *Vault) concealed(data event.Data, mask func(string) string) (_ event.Data, listed map[string]string, objects map[string][]byte) {
	list := func(p *private) {
		if p == nil || len(listed) >= maxListed {
			return
		}
		if listed == nil {
			listed, objects = map[string]string{}, map[string][]byte{}
		}
		if listed[p.digest] = p.kind; p.object != nil {
			objects[p.digest] = p.object
		}
	}
	data = event.Masked(data, func(text string, kind event.Text) string {
		if mask != nil && kind != event.PathText {
			text = mask(text)
		}
		return event.MapMarkers(v.ConcealAs(text, kind), func(marker string) string {
			v.mu.Lock()
			defer v.mu.Unlock()
			list(v.byMarker[marker])
			return marker
		})
	})
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, p := range v.unlisted {
		list(p)
	}
	return data, listed, objects
}

// listed notes that the events have been stored.
func (v *Vault) listed(events []event.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unlisted = slices.DeleteFunc(v.unlisted, func(p *private) bool {
		if slices.ContainsFunc(events, func(e event.Event) bool { return e.Private[p.digest] != "" }) {
			p.object = nil
		}
		return p.object == nil
	})
}

// learn takes in the values that a stored event lists.
func (v *Vault) learn(e event.Event, fetch event.Fetch) error {
	for _, digest := range slices.Sorted(maps.Keys(e.Private)) {
		marker := event.Marker(e.Private[digest], digest)
		v.mu.Lock()
		known := v.byMarker[marker]
		if v.mu.Unlock(); known != nil {
			continue
		}
		object, err := fetch(digest)
		if errors.Is(err, ErrWithheld) {
			continue
		} else if err != nil {
			return err
		}
		v.mu.Lock()
		p := &private{kind: e.Private[digest], text: event.PrivateValue(object), digest: digest, marker: marker}
		if first := v.keep(p.kind, p.text); first.marker == "" {
			*first = *p
		}
		v.byMarker[marker] = p
		v.mu.Unlock()
	}
	return nil
}

// Inherit takes over the private values that another run's events list. This run's next event lists them.
func (v *Vault) Inherit(events []event.Event, fetch event.Fetch) error {
	for _, e := range events {
		if err := v.learn(e, fetch); err != nil {
			return err
		}
		v.mu.Lock()
		for digest, kind := range e.Private {
			if p := v.byMarker[event.Marker(kind, digest)]; p != nil && !slices.Contains(v.unlisted, p) {
				v.unlisted = append(v.unlisted, p)
			}
		}
		v.mu.Unlock()
	}
	return nil
}

// ErrWithheld is the error for an object that a record was made without.
var ErrWithheld = fault.New("value_withheld", "%w", event.ErrWithheld)

// withheldTable has a row for each such object of an imported run, and one for each run that lacks more than paths.
const withheldTable = "withheld"

// SetWithheld records that an object, or something that a run needs to go on, is not to be expected here.
func (l *Log) SetWithheld(ctx context.Context, digestOrRun string, withheld bool) error {
	return SetFlag(ctx, l.Table(withheldTable), digestOrRun, withheld)
}

// Withheld reports what SetWithheld has recorded.
func (l *Log) Withheld(digestOrRun string) bool {
	row, _ := l.Table(withheldTable).Get(digestOrRun) // then the value counts as lost
	return row != nil
}

// withPaths puts back the local paths in an event of a control session, for those who read it where they are kept.
func withPaths(e event.Event, data event.Data, fetch event.Fetch) (event.Data, error) {
	paths := map[string]string{}
	for digest, kind := range e.Private {
		if kind != event.LocalPath {
			continue
		}
		if object, err := fetch(digest); err == nil {
			paths[event.Marker(kind, digest)] = event.PrivateValue(object)
		} else if !errors.Is(err, ErrWithheld) {
			return nil, err
		}
	}
	return event.Masked(data, func(text string, _ event.Text) string {
		return event.MapMarkers(text, func(marker string) string { return cmp.Or(paths[marker], marker) })
	}), nil
}
