package audit

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/signer"
)

// An export comes from someone else, so its sizes are bounded before anything
// is inflated. The ZIP reader fails a member that outgrows its stated size.
const (
	maxArchiveBytes = 16 << 30
	maxObjectBytes  = 512 << 20
	maxIndexBytes   = 64 << 20
	maxEventBytes   = 1 << 20
)

// Archive is an export, opened. It is a Record that needs no home. Nothing is
// ever extracted from it by name.
type Archive struct {
	// Own, if set, reports whether a fingerprint is that of the home which imports the archive.
	Own func(fingerprint string) bool

	index   exportIndex
	members map[string]*zip.File
	shown   map[string][]byte // withheld objects
}

func invalidArchive(format string, args ...any) error {
	return fault.New("export_invalid", "the export cannot be trusted: "+format, args...).WithHint("ask its sender for the file again")
}

// WithArchive opens the export at path for the length of the call.
func WithArchive(path string, use func(*Archive) error) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fault.New("file_not_found", "%s does not exist", path)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fault.New("export_invalid", "%s is not a file", path).WithHint(`an export is the one file that "remit export" writes`)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	archive, err := OpenArchive(file, info.Size())
	if err != nil {
		return err
	}
	return use(archive)
}

// OpenArchive checks an export's layout and its signature. Verify checks the rest.
func OpenArchive(r io.ReaderAt, size int64) (*Archive, error) {
	reader, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, invalidArchive("it is cut short, or is not a ZIP file (%v)", err)
	}
	a := &Archive{members: map[string]*zip.File{}, shown: map[string][]byte{}}
	if err := a.list(reader.File); err != nil {
		return nil, err
	}
	index, err := a.read(indexMember)
	if err != nil {
		return nil, invalidArchive("%s %v", indexMember, err)
	}
	signature, err := a.read(signatureMember)
	if err != nil {
		return nil, invalidArchive("%s %v", signatureMember, err)
	}
	if err := json.Unmarshal(index, &a.index); err != nil && a.index.Format <= eventlog.Format {
		return nil, invalidArchive("%s: %v", indexMember, err)
	}
	switch {
	case a.index.Format > eventlog.Format:
		return nil, fault.New("format_too_new", "the export has format %d, and this release reads up to %d", a.index.Format, eventlog.Format).WithHint("upgrade Remit")
	case !signer.Verify(a.index.Key, append([]byte(signaturePrefix), index...), strings.TrimSuffix(string(signature), "\n")):
		return nil, invalidArchive("%s is not the signature of %s", signatureMember, indexMember)
	case a.index.Format < 1 || !event.IsID(a.index.Run):
		return nil, invalidArchive("%s names no format or no run", indexMember)
	}
	return a, nil
}

func (a *Archive) list(files []*zip.File) error {
	if slices.ContainsFunc(files, func(f *zip.File) bool { return f.Name == "backup.json" }) {
		return fault.New("file_is_backup", "the file is a backup of a whole home, not the export of a run").WithHint("use: remit restore FILE")
	}
	room := uint64(maxArchiveBytes)
	for _, f := range files {
		var limit uint64
		switch digest, isObject := strings.CutPrefix(f.Name, objectsFolder); {
		case f.Name == objectsFolder: // other tools add the folder when they repack
			continue
		case f.Name == eventsMember:
			limit = maxArchiveBytes
		case f.Name == indexMember || f.Name == signatureMember:
			limit = maxIndexBytes
		case isObject && event.IsDigest(digest):
			limit = maxObjectBytes
		default:
			return invalidArchive("it holds %q, which is no part of an export", f.Name)
		}
		if a.members[f.Name] != nil {
			return invalidArchive("it holds %s twice", f.Name)
		}
		if f.UncompressedSize64 > min(limit, room) {
			return fault.New("export_too_large", "%s in the export would take %d bytes, past the limit of %d MiB", f.Name, f.UncompressedSize64, min(limit, room)>>20).
				WithHint("ask its sender for the file again")
		}
		a.members[f.Name], room = f, room-f.UncompressedSize64
	}
	return nil
}

func (a *Archive) open(name string) (io.ReadCloser, error) {
	if a.members[name] == nil {
		return nil, errors.New("is missing")
	}
	member, err := a.members[name].Open()
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	return member, nil
}

func (a *Archive) read(name string) ([]byte, error) {
	member, err := a.open(name)
	if err != nil {
		return nil, err
	}
	defer member.Close()
	content, err := io.ReadAll(member)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	return content, nil
}

// ID implements Record.
func (a *Archive) ID() string { return a.index.Run }

// Object implements Record.
func (a *Archive) Object(_ context.Context, digest string) ([]byte, error) {
	if content, has := a.shown[digest]; has {
		return content, nil
	} else if a.lacks(digest) {
		return nil, eventlog.ErrWithheld
	}
	content, err := a.read(objectsFolder + digest)
	if err == nil && event.Digest(content) != digest {
		err = errors.New("does not match its digest")
	}
	if err != nil {
		return nil, fault.New(eventlog.ErrCorrupt.Code, "object %s %v", digest, err)
	}
	return content, nil
}

func (a *Archive) lacks(digest string) bool {
	_, listed := slices.BinarySearch(a.index.Withheld, digest)
	return listed && a.members[objectsFolder+digest] == nil
}

// Show gives the archive an object that it was made without, and reports whether it is one.
func (a *Archive) Show(content []byte) bool {
	digest := event.Digest(content)
	if a.lacks(digest) {
		a.shown[digest] = content
	}
	return a.lacks(digest)
}

// ShowFrom is Show for each such object that another export has.
func (a *Archive) ShowFrom(ctx context.Context, other *Archive) (shown bool, _ error) {
	for _, digest := range a.index.Withheld {
		if other.members[objectsFolder+digest] != nil {
			content, err := other.Object(ctx, digest)
			if err != nil {
				return false, err
			}
			shown = a.Show(content) || shown
		}
	}
	return shown, nil
}

// Events implements Record.
func (a *Archive) Events(ctx context.Context, each func(event.Event) error) error {
	member, err := a.open(eventsMember)
	if err != nil {
		return invalidArchive("%s %v", eventsMember, err)
	}
	defer member.Close()
	sum, heads := sha256.New(), map[string]event.Head{}
	lines := bufio.NewReaderSize(io.TeeReader(member, sum), maxEventBytes)
	for n := 1; ctx.Err() == nil; n++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return a.checkEnd(heads, hex.EncodeToString(sum.Sum(nil)))
		}
		var e event.Event
		if err == nil {
			e, err = event.Parse(bytes.Clone(line[:len(line)-1]))
		}
		switch {
		case errors.Is(err, io.EOF):
			err = errors.New("it is cut short")
		case errors.Is(err, bufio.ErrBufferFull):
			err = errors.New("it is longer than any event")
		case err == nil && e.Run != a.index.Run:
			err = errors.New("it belongs to another run")
		}
		if err != nil {
			return invalidArchive("%s:%d: %v", eventsMember, n, err)
		}
		heads[e.Session], e.Cursor = e.Head(), event.Cursor{Commit: uint64(n)}
		if err := each(e); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (a *Archive) checkEnd(heads map[string]event.Head, digest string) error {
	var cut eventlog.Damages
	for session, signed := range a.index.Heads {
		if has := heads[session]; has.Seq < signed.Seq {
			reason := fmt.Sprintf("it is missing; the export was signed with the session up to event %d", signed.Seq)
			cut = append(cut, &eventlog.Damage{Run: a.index.Run, Session: session, Seq: has.Seq + 1, Reason: reason})
		}
	}
	if len(cut) == 0 && (digest != a.index.Events || !maps.Equal(heads, a.index.Heads)) {
		return invalidArchive("%s is not the one that was signed", eventsMember)
	}
	return cut.Err()
}

// holdsExactly refuses a file that carries more than its signature covers.
func (a *Archive) holdsExactly(v *Verification) error {
	if lacking := slices.AppendSeq(slices.Collect(maps.Keys(a.shown)), maps.Keys(v.withheld)); !slices.Equal(a.index.Withheld, slices.Sorted(slices.Values(lacking))) {
		return invalidArchive("what it says is withheld is not what it lacks")
	}
	for name := range a.members {
		if digest, isObject := strings.CutPrefix(name, objectsFolder); isObject && !v.objects[digest] {
			return invalidArchive("it holds %s, which no event names", name)
		}
	}
	return nil
}
