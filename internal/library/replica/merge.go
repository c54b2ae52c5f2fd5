package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/store"
)

const (
	// agreementFile is lost with the home, after which the home has deleted nothing.
	agreementFile = "library.agreed"
	asideFolder   = "set-aside"
)

// A row is one of these, or names the entry's content. Only one that says so deletes
// an entry, so a cluster that has lost its rows gets them back from the homes.
const (
	rowDeleted = `{"deleted":true}`
	rowListed  = `{"listed":true}`
)

type objectRow struct {
	Objects []string `json:"objects"`
}

func rowOf(content []byte) string {
	if content == nil {
		return rowDeleted
	}
	return string(event.Marshal(objectRow{[]string{event.Digest(content)}}))
}

// agreement is what a home and its cluster last had in common.
type agreement struct {
	Cluster string           `json:"cluster"`
	Entries map[entry]agreed `json:"entries"`
}

type agreed struct {
	Row string `json:"row"`
	// Stamp, if set, is that of the files when they last had just that content.
	Stamp uint64 `json:"stamp,omitempty"`
}

func (r *Replica) agreement() (a agreement) {
	data, _ := os.ReadFile(filepath.Join(r.Home, agreementFile)) // with none, nothing is deleted or overwritten
	if json.Unmarshal(data, &a) != nil || a.Cluster != r.Log.Cluster.ID() || a.Entries == nil {
		return agreement{r.Log.Cluster.ID(), map[entry]agreed{}}
	}
	return a
}

// behind lists the entries that have changed in the cluster.
func (a agreement) behind(rows map[entry]string) []entry {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rows)), func(e entry) bool { return a.Entries[e].Row == rows[e] })
}

// merge is one comparison of a home with its cluster, under the home's lock.
type merge struct {
	*Replica
	files   store.Files
	rows    map[entry]string
	agreed  agreement
	unsaved bool
}

func (m *merge) agree(e entry, now agreed) {
	if m.agreed.Entries[e] != now {
		m.agreed.Entries[e], m.unsaved = now, true
	}
}

func (m *merge) save() error {
	if !m.unsaved {
		return nil
	}
	return m.files.WriteFile(agreementFile, event.Marshal(m.agreed))
}

// local returns the row that stands for what the disk has.
func (m *merge) local(e entry) (row string, c content, err error) {
	if e.kind() != itemEntry {
		c, err = m.read(e)
		return rowOf(c.bytes), c, err
	}
	settings, err := config.Load(m.Home)
	if list, value := e.item(); slices.Contains(sharedLists(settings.Library)[list], value) {
		return rowListed, c, err
	}
	return rowDeleted, c, err
}

// pull takes every change of the cluster's. Skills and packs come before the agents that are granted them.
func (m *merge) pull(ctx context.Context) error {
	behind := m.agreed.behind(m.rows)
	slices.SortStableFunc(behind, func(a, b entry) int { return int(a.kind() - b.kind()) })
	for _, e := range behind {
		if err := m.take(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// take gives the disk the cluster's version of an entry.
func (m *merge) take(ctx context.Context, e entry) error {
	row, was := m.rows[e], m.agreed.Entries[e].Row
	has, c, unread := m.local(e)
	if unread != nil && e.kind() == itemEntry {
		return unread
	} else if unread == nil && has == row {
		m.agree(e, agreed{Row: row})
		return nil
	}
	data, err := m.fetch(ctx, e, row)
	if err != nil {
		return err
	}
	if edited := has != was && has != rowDeleted; unread != nil || edited || c.more {
		if err := m.setAside(e); err != nil {
			return err
		}
	}
	if err := m.write(m.files, e, data); err != nil {
		return err
	}
	m.agree(e, agreed{Row: row})
	return nil
}

func (m *merge) fetch(ctx context.Context, e entry, row string) (data []byte, err error) {
	var named objectRow
	switch {
	case row == rowDeleted:
		return nil, nil
	case e.kind() == itemEntry:
		return []byte{}, nil
	case json.Unmarshal([]byte(row), &named) != nil || len(named.Objects) != 1:
		return nil, fault.New("log_corrupt", "the cluster's row for %s cannot be read", e).WithHint("if a newer release wrote it, upgrade this server")
	}
	data, err = m.Log.Object(ctx, named.Objects[0])
	if fault.Code(err) == "log_corrupt" {
		err = fault.From(fmt.Errorf("the cluster's copy of %s: %w", e, err)).WithHint("copy it into this home from a server that has it")
	}
	return append([]byte{}, data...), err
}

// setAside moves what is about to be replaced out of the library, and says so.
func (m *merge) setAside(e entry) error {
	if list, value := e.item(); e.kind() == itemEntry {
		m.Warn(fault.New("library_conflict", "%q has been taken out of %s in this home's %s, as it was in the cluster", value, list, config.File).WithHint("add it again if it should stay"))
		return nil
	}
	top := filepath.Join(m.Home, asideFolder)
	if err := os.MkdirAll(top, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(top, time.Now().UTC().Format("20060102-150405-"))
	if err != nil {
		return err
	}
	kept := filepath.Join(dir, string(e))
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	if err := os.Rename(m.path(e), kept); err != nil {
		return err
	}
	m.Warn(fault.New("library_conflict", "%s has been changed on another server, and this home's version had what the cluster lacks", e).
		WithHint("the cluster's version holds; this home's is kept as %s", kept))
	return nil
}

// edit is an entry that has changed in the home alone.
type edit struct {
	entry
	row string
}

// edits finds those among the chosen entries, and says why any cannot be shared.
func (m *merge) edits(chosen func(entry) bool) (found []edit, problems []error) {
	all := slices.AppendSeq(m.onDisk(), maps.Keys(m.rows))
	slices.Sort(all)
	for _, e := range slices.Compact(all) {
		if !chosen(e) {
			continue
		}
		began, row, s := time.Now(), m.rows[e], store.StampAt(m.path(e))
		if was := m.agreed.Entries[e]; s.Complete && was == (agreed{row, s.Sum}) {
			continue
		}
		_, unplaced := os.Stat(m.container(e))
		switch has, _, err := m.local(e); {
		case err != nil:
			problems = append(problems, fault.New("library_not_shared", "%s stays on this server alone: %v", e, err).WithHint("mend it, or put copies in the place of its links"))
		case has == row && s.SettledBy(began):
			m.agree(e, agreed{row, s.Sum})
		case has == row, has == rowDeleted && row == "":
		case has == rowDeleted && errors.Is(unplaced, fs.ErrNotExist):
			m.agree(e, agreed{}) // the home was wiped, so the next pull brings it back
		default:
			found = append(found, edit{e, has})
		}
	}
	return found, problems
}

// push stores the edits in the cluster.
func (m *merge) push(ctx context.Context, edits []edit) error {
	slices.SortStableFunc(edits, func(a, b edit) int { return int(a.kind() - b.kind()) })
	for _, e := range edits {
		row, c, err := m.local(e.entry)
		if err != nil {
			return err
		}
		stored := false
		if row == e.row {
			if stored, err = m.swap(ctx, string(e.entry), m.rows[e.entry], row, c.bytes); err != nil {
				return err
			}
		}
		if !stored {
			return fault.New("library_conflict", "%s was changed by someone else at the same time", e.entry).WithHint("look at it, and repeat the change if it is missing")
		}
		m.agree(e.entry, agreed{Row: row})
	}
	return nil
}
