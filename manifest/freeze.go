package manifest

import (
	"context"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
)

// ErrMismatch matches a bundle that is not the revision that it should be.
var ErrMismatch = fault.New("skill_revision_mismatch", "the skill is not the expected revision")

// Store keeps objects by their SHA-256.
type Store interface {
	HasObject(ctx context.Context, digest string) (bool, error)
	PutObject(ctx context.Context, content []byte) (digest string, err error)
}

// Freeze stores a snapshot. The same arguments always give the same digests,
// and a bundle that is stored already is not read again.
func Freeze(ctx context.Context, store Store, delegationID string, profile Profile, grant []skill.Granted) (event.Snapshot, error) {
	m := Manifest{SchemaVersion: schemaVersion, DelegationID: delegationID, AgentID: profile.AgentID, Skills: []Entry{}}
	for _, g := range grant {
		m.Skills = append(m.Skills, Entry{
			Name: g.Name, Description: g.Description, Revision: g.Revision, RelativeBundle: g.Name + bundleSuffix, ExplicitOnly: g.ExplicitOnly,
		})
	}
	slices.SortFunc(m.Skills, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	if err := m.validate(); err != nil {
		return event.Snapshot{}, err
	}
	for _, g := range grant {
		if err := storeBundle(ctx, store, g); err != nil {
			return event.Snapshot{}, err
		}
	}
	var ref event.Snapshot
	var err error
	if ref.Manifest, err = store.PutObject(ctx, encode(m)); err == nil {
		ref.Profile, err = FreezeProfile(ctx, store, profile)
	}
	return ref, err
}

// FreezeProfile stores a profile alone, and returns its digest.
func FreezeProfile(ctx context.Context, store Store, profile Profile) (string, error) {
	profile.SchemaVersion = schemaVersion
	return store.PutObject(ctx, encode(profile))
}

func storeBundle(ctx context.Context, store Store, g skill.Granted) error {
	if stored, err := store.HasObject(ctx, g.Revision); stored || err != nil {
		return err
	}
	b, err := g.Read()
	if err != nil {
		return err
	}
	digest, err := store.PutObject(ctx, b.Encode())
	if err == nil && digest != g.Revision {
		return fault.New(ErrMismatch.Code, "skill %q changed while it was being frozen", g.Name)
	}
	return err
}
