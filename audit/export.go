package audit

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/record/signer"
)

// An export is a ZIP file with these members and no others.
const (
	indexMember     = "export.json"
	signatureMember = "export.sig"
	eventsMember    = "events.jsonl"
	objectsFolder   = "objects/"

	// signaturePrefix keeps a signature of an export from passing for one of a seal.
	signaturePrefix = "remit-export-v1\n"
)

// exportIndex is export.json. It covers the events, and they cover the objects.
type exportIndex struct {
	Format int                   `json:"format"`
	Run    string                `json:"run"`
	Time   time.Time             `json:"exportedAt"`
	Key    string                `json:"key"`
	Events string                `json:"events"` // SHA-256 of events.jsonl
	Heads  map[string]event.Head `json:"heads"`
	// Withheld are the digests of the objects that it lacks, sorted.
	Withheld []string `json:"withheld,omitempty"`
}

// Export writes a run as one signed file. It verifies what it writes, and fails
// rather than sign a damaged run. The run may be going on: the export is then
// the run as it stood at one moment, and is open.
func Export(ctx context.Context, record Record, key signer.Key, now time.Time, w io.Writer) (*Verification, error) {
	archive := zip.NewWriter(w)
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: now})
	}
	add := func(name string, content []byte) error {
		member, err := create(name)
		if err == nil {
			_, err = member.Write(content)
		}
		return err
	}

	member, err := create(eventsMember)
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	events := io.MultiWriter(member, sum)
	v, err := verify(ctx, record, func(e event.Event) error {
		_, err := events.Write(append(slices.Clip(e.Line()), '\n'))
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := v.Damage.Err(); err != nil {
		return nil, err
	}
	for _, digest := range v.named() {
		content, err := record.Object(ctx, digest)
		if err == nil {
			err = add(objectsFolder+digest, content)
		}
		if err != nil {
			return nil, err
		}
	}

	index := append(event.Marshal(exportIndex{
		Format: eventlog.Format, Run: v.Run, Time: now.UTC().Truncate(time.Second),
		Key: key.Public(), Events: hex.EncodeToString(sum.Sum(nil)), Heads: v.heads, Withheld: slices.Sorted(maps.Keys(v.withheld)),
	}), '\n')
	if err := add(indexMember, index); err != nil {
		return nil, err
	}
	if err := add(signatureMember, []byte(key.Sign(append([]byte(signaturePrefix), index...))+"\n")); err != nil {
		return nil, err
	}
	v.Signer = key.Fingerprint()
	return v, archive.Close()
}
