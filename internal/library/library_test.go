package library

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

type files map[string]string

// home is a home in a temporary folder.
type home struct {
	testing.TB
	dir string
}

func newHome(tb testing.TB, content files) home {
	h := home{tb, disk.Resolved(tb.TempDir())}
	for path, text := range content {
		h.write(path, text)
	}
	return h
}

// path also makes the folders above it.
func (h home) path(path string) string {
	path = filepath.Join(h.dir, path)
	require.NoError(h, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (h home) write(path, text string) {
	require.NoError(h, os.WriteFile(h.path(path), []byte(text), 0o644))
}

func (h home) link(path, target string) { require.NoError(h, os.Symlink(target, h.path(path))) }

func (h home) read(path string) string {
	content, err := os.ReadFile(filepath.Join(h.dir, path))
	require.NoError(h, err)
	return string(content)
}

// open returns the library, with the user's folder and a workspace inside the test's.
func (h home) open(workspace string) *Library {
	return Open(Options{Home: h.dir, UserHome: filepath.Join(h.dir, "user"), Workspace: filepath.Join(h.dir, workspace), Cache: filepath.Join(h.dir, "cache/library")})
}

func (h home) load() *Catalog { return h.loadIn("work") }

func (h home) loadIn(workspace string) *Catalog {
	catalog, err := h.open(workspace).Load(h.Context())
	require.NoError(h, err)
	return catalog
}

func skillText(name string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: About %[1]s.\n---\nDo the %[1]s.\n", name)
}

// variant is a skill of that name that differs from every other.
func variant(name, mark string) string { return skillText(name) + mark + "\n" }

// statuses gives the status of each skill of a name, by its folder.
func statuses(c *Catalog, name string) []string {
	var out []string
	for _, s := range c.byName[name] {
		out = append(out, s.place()+" "+string(s.Status))
	}
	return out
}

// refused asserts the error's code, and parts of its message or hint.
func refused(t *testing.T, err error, code string, parts ...string) {
	t.Helper()
	var f *fault.Error
	require.ErrorAs(t, err, &f)
	assert.Equal(t, code, f.Code, f.Text())
	for _, part := range parts {
		assert.Contains(t, f.Text(), part)
	}
}

func TestThePresetsResolveInAHomeThatDoesNotExist(t *testing.T) {
	catalog, err := Open(Options{Home: filepath.Join(t.TempDir(), "new")}).Load(t.Context())
	require.NoError(t, err)
	assert.Empty(t, catalog.BrokenAgents())
	var ids []string
	for _, agent := range catalog.Agents() {
		ids = append(ids, agent.ID)
		grant, err := catalog.Resolve(agent.ID)
		require.NoError(t, err)
		assert.Empty(t, grant.Notes)
		for _, s := range grant.Skills {
			b, err := s.Read()
			require.NoError(t, err)
			assert.Equal(t, s.Revision, b.Revision())
		}
	}
	assert.Subset(t, ids, []string{"code-review", "config-audit", "dependency-audit", "reporting", "web"})
}

func TestLoadsMayOverlap(t *testing.T) {
	library := newHome(t, files{"skills/knots/SKILL.md": skillText("knots")}).open("work")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if catalog, err := library.Load(t.Context()); assert.NoError(t, err) {
				_, err = catalog.Skill("knots")
				assert.NoError(t, err)
			}
		})
	}
	group.Wait()
}

func TestACancelledLoadGivesNoPartialCatalog(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Open(Options{Home: newHome(t, files{"skills/knots/SKILL.md": skillText("knots")}).dir}).Load(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}
