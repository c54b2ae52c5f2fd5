package library

import (
	"context"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// folderRules say how a root is searched.
type folderRules struct {
	boundary      string // a real path that no link may lead out of
	shallow       bool   // only the folders directly below the root are skills
	required      bool   // a root that does not exist is an outage, not an empty one
	topMayBeSkill bool
}

func (r folderRules) admits(path string) bool {
	return r.boundary == "" || disk.Within(path, r.boundary)
}

// folderProvider serves the skills below a folder on disk.
type folderProvider struct {
	folderRules
	root, label string
	maxBytes    int64
	cache       cache
	now         func() time.Time
}

func (l *Library) folder(c *Catalog, s *source, rules folderRules) *folderProvider {
	return &folderProvider{
		folderRules: rules, root: s.dir, label: s.label, maxBytes: s.maxBytes(),
		cache: cacheOf(l.opts.Cache, s.dir, s.maxBytes(), c.generation), now: l.now,
	}
}

func (p *folderProvider) Read(location string) (bundle.Bundle, error) {
	b, err := skill.ReadBundle(filepath.Join(p.root, location), p.maxBytes)
	if err != nil {
		return nil, p.explain(err)
	}
	return b, nil
}

func (p *folderProvider) Search(location, query string) ([]Match, error) {
	b, err := p.Read(location)
	return SearchBundle(b, query), err
}

func (p *folderProvider) List(ctx context.Context) ([]Listing, error) {
	began := p.now()
	found, err := discover(ctx, p.root, p.folderRules)
	if err != nil {
		return nil, fault.New(ErrUnavailable.Code, "%s", p.explain(err).Message)
	}
	if len(found) == 0 {
		return nil, nil
	}
	known := p.cache.read()
	listings := make([]Listing, len(found))
	var hits atomic.Int64
	err = inParallel(ctx, len(found), func(i int) {
		f := found[i]
		switch last, ok := known[f.location]; {
		case f.err != nil:
			listings[i] = Listing{Location: f.location}.refused(p.explain(f.err))
		case ok && f.stamp.Complete && last.Stamp == f.stamp.Sum:
			listings[i] = last.Listing
			hits.Add(1)
		default:
			listings[i] = p.inspect(f)
		}
	})
	if err != nil {
		return nil, err
	}
	var keep []cached
	for i, f := range found {
		// A failure to read may pass with no change to the files, so it is not kept.
		if cause, _ := listings[i].refusal(); f.stamp.SettledBy(began) && (listings[i].Revision != "" || strings.HasPrefix(cause.Code, "bundle_")) {
			keep = append(keep, cached{listings[i], f.stamp.Sum})
		}
	}
	if int(hits.Load()) != len(keep) || len(keep) != len(known) {
		p.cache.write(keep)
	}
	return listings, nil
}

func (p *folderProvider) inspect(f candidate) Listing {
	dir := filepath.Join(p.root, f.location)
	b, err := p.Read(f.location)
	if err == nil {
		return Describe(f.location, filepath.Base(dir), b)
	}
	// A grant of the skill should learn why it fails, and only SKILL.md has its name.
	b, _ = bundle.ReadDir(dir, bundle.Options{
		MaxBytes: p.maxBytes,
		MaxFiles: skill.MaxBundleFiles,
		Ignore:   func(path string, _ fs.DirEntry) bool { return path != f.file },
	})
	l := Describe(f.location, filepath.Base(dir), b)
	l.File, l.Revision, l.Diagnostics = f.file, "", nil
	return l.refused(fault.From(err))
}

// explain puts the root's label in place of its path.
func (p *folderProvider) explain(err error) *fault.Error {
	f := fault.From(err)
	if f.Code == "internal_error" {
		f.Code = "skill_unreadable"
	}
	f.Message = strings.NewReplacer(p.root, p.label, disk.Resolved(p.root), p.label).Replace(f.Message)
	return f
}

// inParallel calls do with each of 0 to n-1, until ctx ends.
func inParallel(ctx context.Context, n int, do func(i int)) error {
	var next atomic.Int64
	var group sync.WaitGroup
	// Each call may hold a whole bundle, which bounds how many run at once.
	for range min(n, runtime.GOMAXPROCS(0), 16) {
		group.Go(func() {
			for i := next.Add(1); i <= int64(n) && ctx.Err() == nil; i = next.Add(1) {
				do(int(i - 1))
			}
		})
	}
	group.Wait()
	return ctx.Err()
}
