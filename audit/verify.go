package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/signer"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// Verification is what Verify found.
type Verification struct {
	Run string `json:"run"`
	OK  bool   `json:"ok"`
	// Open is set for a run that has not finished. Its chains hold as far
	// as they go, but no seal says that they are complete.
	Open      bool `json:"open"`
	Scripted  bool `json:"scripted,omitempty"`
	Imported  bool `json:"imported,omitempty"`
	Events    int  `json:"events"`
	Sessions  int  `json:"sessions"`
	Objects   int  `json:"objects"`
	Snapshots int  `json:"snapshots"`
	// Signer is the fingerprint of the key that vouches for all of the record:
	// an export's, or else the last seal's.
	Signer string `json:"signer,omitempty"`
	// Sealers are the fingerprints of the keys that have sealed the run.
	Sealers []string         `json:"sealers,omitempty"`
	Damage  eventlog.Damages `json:"damage,omitempty"`
	// Withheld counts, by kind, the objects that the record does not have, and Unchecked the pieces of evidence that lie in them.
	Withheld  map[string]int `json:"withheld,omitempty"`
	Unchecked int            `json:"uncheckedEvidence,omitempty"`
	// Held counts those that an export has, though it could have been without them. Quotes are its events that quote what it lacks.
	Held   map[string]int `json:"held,omitempty"`
	Quotes []Quote        `json:"quotes,omitempty"`
	// Shown counts the withheld objects that were given beside the export.
	Shown int `json:"shown,omitempty"`
	// Unstamped is set if there are Stamps, but none of the last seal.
	Stamps    []Stamp     `json:"stamps,omitempty"`
	Unstamped bool        `json:"unstamped,omitempty"`
	Fork      *event.Fork `json:"fork,omitempty"`
	// PathsInClear is set for a run of format 1, whose local paths cannot be left out.
	PathsInClear bool `json:"pathsInClear,omitempty"`

	heads    map[string]event.Head
	objects  map[string]bool
	view     *Run
	openedBy string
	withheld map[string]string // kinds, by digest
	kinds    map[string]string // of the objects that can be withheld
}

// Verify checks a run's chains, objects, snapshots and seals. What is wrong
// with the record is in the Verification; an error means that it could not be read.
func Verify(ctx context.Context, record Record) (*Verification, error) {
	return verify(ctx, record, func(event.Event) error { return nil })
}

func verify(ctx context.Context, record Record, each func(event.Event) error) (*Verification, error) {
	v := &verifier{
		Verification: Verification{Run: record.ID(), objects: map[string]bool{}, withheld: map[string]string{}, heads: map[string]event.Head{}},
		projection:   NewProjection(record.ID()), fetch: fetchFrom(ctx, record), granted: map[string]*grant{}, bundles: map[string]bool{}, outputs: map[string]bool{},
		citing: map[spot][]*citation{}, seals: map[uint64]string{}, parts: map[string]string{},
	}
	err := record.Events(ctx, func(e event.Event) error {
		if err := v.take(e); err != nil {
			return err
		}
		return each(e)
	})
	damage := eventlog.DamageIn(err)
	if err != nil && damage == nil {
		return nil, err
	}
	if err := v.checkEvidence(ctx, record); err != nil {
		return nil, err
	}
	v.conclude(damage)
	if archive, ok := record.(*Archive); ok {
		v.Signer, v.Shown = signer.Fingerprint(archive.index.Key), len(archive.shown)
		if v.OK {
			return &v.Verification, archive.holdsExactly(&v.Verification)
		}
	}
	return &v.Verification, nil
}

// Pin checks that the signer is the one that a client expects. key is a
// fingerprint or a public key, in hex.
func (v *Verification) Pin(key string) error {
	key = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(key)), "sha256:")
	switch {
	case !event.IsDigest(key):
		return fault.New("key_invalid", "%q is not a fingerprint", key).WithHint(`give the 64 hex digits that "remit export" printed`)
	case v.Signer == "":
		return fault.New("signer_mismatch", "run %.8s is still open, so no key vouches for it", v.Run).WithHint("let it finish, or verify an export of it")
	case v.Signer != key && v.Signer != signer.Fingerprint(key):
		return fault.New("signer_mismatch", "the record is signed by %s, not by %s", v.Signer, key).
			WithHint("do not trust it until its sender explains the other key")
	}
	return nil
}

type verifier struct {
	Verification
	projection       *Projection
	fetch            event.Fetch
	granted          map[string]*grant // by session
	bundles, outputs map[string]bool
	opener           string // the fingerprint in the last run/started or run/resumed
	seal             *event.RunSealed
	finished         bool // the last control event ended the run, or amended it after its seal
	citations        []*citation
	citing           map[spot][]*citation
	seals            map[uint64]string // their hashes
	parts            map[string]string // the kinds of the objects that can be withheld
}

type grant struct {
	snapshot  event.Snapshot
	revisions map[string]string
	reading   bool // the next result has a skill's text
}

func (v *verifier) take(e event.Event) error {
	before := v.projection.session(e.Session).Head
	data, err := v.projection.Apply(e, v.fetch)
	s := v.projection.session(e.Session)
	if err != nil || s.Head == before {
		return err
	}
	v.Events++
	err = v.check(e, data)
	if _, unfit := errors.AsType[flaw](err); unfit || errors.Is(err, eventlog.ErrWithheld) || errors.Is(err, eventlog.ErrCorrupt) || errors.Is(err, manifest.ErrInvalid) {
		v.Damage, err = append(v.Damage, &eventlog.Damage{Run: v.Run, Session: e.Session, Seq: e.Seq, Reason: err.Error()}), nil
	}
	return err
}

// flaw is something wrong with an event, as opposed to a failure to read it.
type flaw struct{ error }

func flawed(format string, args ...any) error { return flaw{fmt.Errorf(format, args...)} }

func (v *verifier) check(e event.Event, data event.Data) error {
	for _, digest := range event.Named(data) {
		if !slices.Contains(e.Objects, digest) {
			return flawed("it names object %s without listing it", digest)
		}
	}
	for digest, kind := range partsOf(e, data) {
		v.parts[digest] = cmp.Or(v.parts[digest], kind)
	}
	for _, digest := range e.Objects {
		if err := v.checkObject(digest, ""); err != nil {
			return err
		}
	}
	for digest, kind := range e.Private {
		if err := v.checkObject(digest, kind); err != nil {
			return err
		}
	}
	if e.Session == v.Run {
		return v.checkControl(e, data)
	}
	g := v.granted[e.Session]
	if g == nil {
		return flawed("its session was never reserved")
	}
	switch d := data.(type) {
	case event.AgentCreated:
		if d.Snapshot != g.snapshot {
			return flawed("it mounts a snapshot other than the frozen one")
		}
	case event.SkillRead:
		g.reading = true
	case event.ToolResult:
		if g.reading && slices.Contains(e.Objects, textDigest(d.Text)) { // in format 1, a result does not say so itself
			v.parts[textDigest(d.Text)] = event.Skills
		}
		g.reading = false
	case event.SkillLoaded:
		if g.reading = d.Invocation == event.InvokedByModel; g.snapshot.Manifest != "" && g.revisions[d.Name] != d.Revision {
			return flawed("it loads a revision of %q that was not granted", d.Name)
		}
	case event.FindingReported:
		v.cite(e, d.Call, d.Cited())
	case event.FindingAssessed:
		v.cite(e, d.Call, d.Evidence)
	case event.OutputSaved:
		return v.checkOutput(d.Bundle)
	case event.TurnEnded:
		return v.checkOutput(d.Output.Bundle)
	}
	return nil
}

// checkObject takes an absent one for withheld only if the record says so. kind is set for a private value.
func (v *verifier) checkObject(digest, kind string) error {
	if v.objects[digest] || v.withheld[digest] != "" {
		return nil
	}
	_, err := v.fetch(digest)
	if err == nil {
		v.objects[digest] = true
	} else if errors.Is(err, eventlog.ErrWithheld) {
		v.withheld[digest], err = cmp.Or(kind, "other"), nil
	}
	return err
}

// checkOutput also takes changes, whose base must be an earlier output.
func (v *verifier) checkOutput(digest string) error {
	if digest == "" || v.outputs[digest] || v.withheld[digest] != "" {
		v.outputs[digest] = true
		return nil
	}
	content, err := v.fetch(digest)
	if err != nil {
		return err
	}
	changes, err := bundle.DecodeChanges(content)
	if err != nil {
		return flaw{err}
	} else if changes.Base != "" && !v.outputs[changes.Base] {
		return flawed("its output rests on %s, which is no earlier output", changes.Base)
	}
	v.outputs[digest] = true
	return nil
}

func (v *verifier) checkControl(e event.Event, data event.Data) error {
	wasFinished, sealed := v.finished, v.seal != nil
	v.finished, v.seal = false, nil
	if _, seals := data.(event.RunSealed); wasFinished && !seals {
		return flawed("it stands where the run's seal should")
	}
	stamped, stamping := data.(event.RunStamped)
	if _, seals := data.(event.RunSealed); !seals {
		v.Unstamped = len(v.Stamps) > 0 && (!stamping || v.Unstamped)
	}
	switch d := data.(type) {
	case event.Amendment:
		if v.finished = sealed; sealed && d.SealedBy() != "" {
			v.opener = d.SealedBy()
		}
		if stamping {
			return v.checkStamp(e, stamped)
		}
	case event.RunCompleted, event.RunFailed, event.RunCancelled:
		v.finished = true
	case event.RunStarted:
		v.Fork = d.Fork
		v.PathsInClear = len(e.Private) == 0 && strings.Count(d.Workspace.Path, "/") > 1
		v.opener, v.granted[d.RootSession] = d.Signer, &grant{snapshot: event.Snapshot{Profile: d.RootProfile}}
	case event.RunResumed:
		v.opener = d.Signer
	case event.DelegationReserved:
		v.granted[d.SessionID] = &grant{}
	case event.DelegationFrozen:
		return v.checkSnapshot(d)
	case event.DelegationCompleted:
		return v.checkOutput(d.Output)
	case event.DelegationFailed:
		return v.checkOutput(d.Output)
	case event.DelegationCancelled:
		return v.checkOutput(d.Output)
	case event.RunSealed:
		v.seal, v.seals[e.Seq] = &d, e.Hash
		if !wasFinished {
			return flawed("it does not directly follow the end of the run")
		}
		fingerprint := signer.Fingerprint(d.Key)
		if d.Heads[v.Run] != (event.Head{Seq: e.Seq - 1, Hash: e.Prev}) || !signer.Verify(d.Key, d.Statement(v.Run), d.Signature) {
			return flawed("its signature is not that of the run")
		}
		if fingerprint != v.opener {
			return flawed("it is signed by %s, but the work was begun by %s", fingerprint, v.opener)
		}
		if !slices.Contains(v.Sealers, fingerprint) {
			v.Sealers = append(v.Sealers, fingerprint)
		}
	}
	return nil
}

func (v *verifier) checkSnapshot(d event.DelegationFrozen) error {
	g := v.granted[v.projection.run.State.Find(d.DelegationID).SessionID]
	if g == nil { // the reservation has been reported
		return nil
	}
	if g.revisions != nil {
		return flawed("it freezes %s a second time", d.DelegationID)
	}
	g.snapshot, g.revisions = d.Snapshot, map[string]string{}
	snapshot, err := manifest.Read(d.Snapshot, v.fetch)
	if err != nil {
		g.snapshot.Manifest = ""
		return err
	}
	for _, entry := range snapshot.Manifest.Skills {
		g.revisions[entry.Name] = entry.Revision
	}
	for _, entry := range snapshot.Manifest.Skills {
		if err := v.checkBundle(entry.Revision); err != nil {
			return fmt.Errorf("skill %q: %w", entry.Name, err)
		}
	}
	v.Snapshots++
	if d.Legacy != nil {
		return v.checkBundle(d.Legacy.Files)
	}
	return nil
}

func (v *verifier) checkBundle(digest string) error {
	if digest == "" || v.bundles[digest] {
		return nil
	} else if v.parts[digest] = event.Skills; v.checkObject(digest, "") == nil && v.withheld[digest] != "" {
		return nil
	}
	content, err := v.fetch(digest)
	if err != nil {
		return err
	}
	if _, err := bundle.Decode(content); err != nil {
		return flaw{err}
	}
	v.objects[digest], v.bundles[digest] = true, true
	return nil
}

// conclude adds what can only be judged at the end of the record.
func (v *verifier) conclude(unread eventlog.Damages) {
	p := v.projection
	for _, d := range unread { // the reader's account is the nearer to the cause
		p.session(d.Session).Damage = d
	}
	run := p.Run()
	v.view, v.openedBy = &run, v.opener
	if p.session(v.Run).Head.Seq == 0 || (run.Status.Ended() && v.seal == nil) {
		p.MarkDamaged(v.Run, errors.New("it is missing: a run starts with run/started, and finishes with run/sealed"))
	}
	for id, s := range p.sessions {
		if v.seal != nil && id != v.Run && s.Damage == nil && s.Head.Seq > v.seal.Heads[id].Seq {
			s.Damage = &eventlog.Damage{Run: v.Run, Session: id, Seq: v.seal.Heads[id].Seq + 1, Reason: "the run's seal does not cover it"}
		}
		if s.Head.Seq > 0 {
			v.heads[id] = s.Head
		}
	}
	v.Damage = append(v.Damage, p.Damage(nil)...)
	v.OK = v.Damage.Err() == nil
	v.Open, v.Scripted, v.Imported = v.OK && v.seal == nil, run.Scripted, run.Imported != nil
	v.Sessions, v.Objects, v.Withheld, v.Held = len(v.heads), len(v.objects), nil, nil
	count := func(counts *map[string]int, kind string) {
		if *counts == nil {
			*counts = map[string]int{}
		}
		(*counts)[kind]++
	}
	for digest, kind := range v.withheld {
		count(&v.Withheld, cmp.Or(v.parts[digest], kind))
	}
	for digest, kind := range v.parts {
		if v.objects[digest] {
			count(&v.Held, kind)
		}
	}
	v.kinds = v.parts
	if v.seal != nil {
		v.Signer = signer.Fingerprint(v.seal.Key)
	}
}

// named lists every object that the run needs, in a fixed order.
func (v *Verification) named() []string { return slices.Sorted(maps.Keys(v.objects)) }
