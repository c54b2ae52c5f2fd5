package library

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/library/store"
)

// later opens the library anew, as a process would that starts long after the last edit.
func (h home) later() *Library {
	library := h.open("work")
	library.now = func() time.Time { return time.Now().Add(time.Hour) }
	return library
}

func (h home) described(library *Library, name string) string {
	catalog, err := library.Load(h.Context())
	require.NoError(h, err)
	granted, err := catalog.Skill(name)
	require.NoError(h, err)
	return granted.Description
}

// markCache rewrites every cached description, so that a test can tell what was not read again.
func (h home) markCache() cache {
	library := h.later()
	catalog, err := library.Load(h.Context())
	require.NoError(h, err)
	c := library.folder(catalog, &source{dir: h.path("skills")}, folderRules{}).cache
	var marked []cached
	for _, entry := range c.read() {
		entry.Listing.Description = "cached"
		marked = append(marked, *entry)
	}
	c.write(marked)
	return c
}

func TestANewProcessReadsOnlyWhatChanged(t *testing.T) {
	h := newHome(t, files{"skills/a/SKILL.md": skillText("a"), "skills/b/SKILL.md": skillText("b"), "skills/b/more/tie.sh": "old"})
	c := h.markCache()
	assert.Equal(t, "cached", h.described(h.later(), "b"))

	path := h.path("skills/b/more/tie.sh")
	old, err := os.Stat(path)
	require.NoError(t, err)
	for stamp := stampOfFolder(t, h.path("skills/b")); stamp == stampOfFolder(t, h.path("skills/b")); { // until the clock ticks
		h.write("skills/b/more/tie.sh", "new")
		require.NoError(t, os.Chtimes(path, old.ModTime(), old.ModTime()))
	}
	assert.Equal(t, "About b.", h.described(h.later(), "b"), "neither its size, its inode nor its time gave the change away")
	assert.Equal(t, "cached", h.described(h.later(), "a"))

	require.NoError(t, os.RemoveAll(h.path("skills/a")))
	h.described(h.later(), "b")
	assert.Len(t, c.read(), 1)
	content, err := os.ReadFile(c.path)
	require.NoError(t, err)
	assert.NotContains(t, string(content), "Do the b.", "no body is kept")
}

func stampOfFolder(t *testing.T, dir string) store.Stamp {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	return store.StampOf(dir, entries)
}

func TestWhatWasWrittenInThisTickIsNotCached(t *testing.T) {
	h := newHome(t, files{"skills/a/SKILL.md": skillText("a")})
	library := h.open("work")
	library.now = func() time.Time {
		return time.Unix(0, stampOfFolder(t, h.path("skills/a")).Newest).Add(time.Millisecond)
	}
	h.described(library, "a")
	assert.NoDirExists(t, filepath.Join(h.dir, "cache"), "a second write in that tick could leave the same stamp")
}

func TestADamagedCacheIsAnEmptyOne(t *testing.T) {
	h := newHome(t, files{"skills/a/SKILL.md": skillText("a")})
	for name, damage := range map[string]func(path, content string) error{
		"changed": func(path, content string) error {
			return os.WriteFile(path, []byte(strings.Replace(content, "cached", "cachet", 1)), 0o600)
		},
		"cut":      func(path, content string) error { return os.Truncate(path, int64(len(content)/2)) },
		"emptied":  func(path, _ string) error { return os.Truncate(path, 0) },
		"deleted":  func(path, _ string) error { return os.RemoveAll(filepath.Dir(path)) },
		"a folder": func(path, _ string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) },
	} {
		c := h.markCache()
		content, err := os.ReadFile(c.path)
		require.NoError(t, err)
		require.NoError(t, damage(c.path, string(content)))
		assert.Equal(t, "About a.", h.described(h.later(), "a"), name)
		assert.Len(t, c.read(), 1, name)
	}
}

func TestAReloadGoesPastTheCacheOfEveryRoot(t *testing.T) {
	h := newHome(t, files{"skills/a/SKILL.md": skillText("a")})
	h.markCache()
	_, _, err := Open(Options{Home: h.dir}).Reload(t.Context()) // which has no cache, and so cannot mend this one
	require.NoError(t, err)
	assert.Equal(t, "About a.", h.described(h.later(), "a"))
}

func TestACatalogKeepsNoBodies(t *testing.T) {
	const skills, bodyBytes = 40, 500 << 10
	h := newHome(t, nil)
	for i := range skills {
		h.write(fmt.Sprintf("skills/s%d/SKILL.md", i), fmt.Sprintf("---\nname: s%d\ndescription: Use when: it is\ntags: a, b\n---\n%s", i, strings.Repeat("x", bodyBytes)))
	}
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	catalog := h.load()
	held := live() - before
	require.Len(t, catalog.Search("s7", 1), 1)
	assert.Less(t, held, int64(skills*bodyBytes/10))
}

// BenchmarkList lists skills of two 9 KB files each, with a Library that is new each time.
func BenchmarkList(b *testing.B) {
	filler := strings.Repeat("One more step.\n", 600)
	for _, n := range []int{1000, 10_000} {
		h := newHome(b, nil)
		for i := range n {
			name := fmt.Sprintf("skill-%d", i)
			about := fmt.Sprintf("Checks topic%d and area%d of a service. %s", i%97, i%13, strings.Repeat("Use it when a review needs that. ", 6))
			h.write("skills/"+name+"/SKILL.md", fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s", name, about, filler))
			h.write("skills/"+name+"/references/notes.md", filler)
		}
		load := func(library *Library) *Catalog {
			catalog, err := library.Load(b.Context())
			require.NoError(b, err)
			return catalog
		}
		b.Run(fmt.Sprintf("%d/cold", n), func(b *testing.B) {
			for b.Loop() {
				load(Open(Options{Home: h.dir}))
			}
		})
		b.Run(fmt.Sprintf("%d/warm", n), func(b *testing.B) {
			for load(h.later()); b.Loop(); {
				load(h.later())
			}
		})
		b.Run(fmt.Sprintf("%d/search", n), func(b *testing.B) {
			catalog := load(h.later())
			for catalog.searchIndex(); b.Loop(); {
				require.Len(b, catalog.Search("topic7 area3 review", 10), 10)
			}
		})
		b.Run(fmt.Sprintf("%d/first-search", n), func(b *testing.B) {
			for skills := load(h.later()); b.Loop(); {
				catalog := &Catalog{skills: skills.skills, byName: skills.byName} // so that the index is built each time
				require.Len(b, catalog.Search("topic7 area3 review", 10), 10)
			}
		})
	}
}
