package worker

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/review"
)

// maxReviewItems bounds each list of the report that a model is shown.
const maxReviewItems = 40

type reviewArguments struct {
	Path string `json:"path"`
	Name string `json:"name"`
}

// reviewTool reports on a skill as data. It records no load, so the skill's tools and secrets do not apply.
func reviewTool(p *provider, mounts sandbox.Mounts, store func(context.Context, []byte) (string, error)) tool.Tool {
	return tool.New(tool.ReviewSkill, tool.None, func(ctx context.Context, _ tool.Call, args reviewArguments) (tool.Result, error) {
		var report review.Report
		switch {
		case (args.Path == "") == (args.Name == ""):
			return tool.Failure(tool.Invalid(`give either "path" or "name"`)), nil
		case args.Name != "":
			s, err := p.choose(args.Name)
			if err != nil {
				return told(tool.Result{}, err)
			}
			report = review.Review(s.files, s.Name)
		default:
			dir, b, err := readPackage(mounts, args.Path)
			if fault.Code(err) == "skill_not_found" && filepath.IsLocal(args.Path) && args.Path[0] != '$' {
				dir, b, err = readPackage(mounts, "/workspace/"+args.Path)
			}
			if err != nil {
				return tool.Failure(err), nil
			}
			report = review.Review(b, path.Base(dir))
			report.Path = dir
		}
		whole, err := store(ctx, event.Marshal(report))
		return tool.Result{Text: compactReport(report), Output: whole, Apart: event.Skills}, err
	})
}

// compactReport escapes < and >, so that no text of the skill can pass for a tag of the conversation.
func compactReport(r review.Report) string {
	shown := struct {
		review.Report
		Incomplete bool `json:"incomplete"`
		LeftOut    int  `json:"itemsLeftOut,omitempty"`
	}{Report: r, Incomplete: r.Incomplete()}
	shown.Files, shown.Findings = firstFew(r.Files, &shown.LeftOut), firstFew(r.Findings, &shown.LeftOut)
	shown.Diagnostics, shown.NotAssessed = firstFew(r.Diagnostics, &shown.LeftOut), firstFew(r.NotAssessed, &shown.LeftOut)
	text, _ := json.Marshal(shown) // it holds only text and numbers
	return string(text)
}

func firstFew[T any](items []T, leftOut *int) []T {
	*leftOut += max(0, len(items)-maxReviewItems)
	return items[:min(len(items), maxReviewItems)]
}

// readPackage reads the skill at a path of the file tools. It follows no link out of the mount, and names no host path.
func readPackage(mounts sandbox.Mounts, name string) (dir string, b bundle.Bundle, err error) {
	all, err := mounts.Resolve()
	if err != nil {
		return "", nil, err
	}
	for _, m := range all {
		if rest, ok := strings.CutPrefix(name, "$"+m.Variable); ok {
			name = m.Path + rest
		}
	}
	if !path.IsAbs(name) {
		name = "/output/" + name
	}
	if dir = path.Clean(name); skill.IsSkillFile(path.Base(dir)) {
		dir = path.Dir(dir)
	}
	i := slices.IndexFunc(all, func(m sandbox.Mount) bool { return strings.HasPrefix(dir+"/", m.Path+"/") })
	outside := fault.New("path_outside_mounts", "the file tools cannot reach %.200q", dir).WithHint("give a skill's folder in /workspace, /output or /delegations")
	if i < 0 {
		return "", nil, outside
	}
	m := all[i]
	host, err := filepath.EvalSymlinks(m.Host + strings.TrimPrefix(dir, m.Path))
	if err == nil && (!m.Shows(host) || slices.ContainsFunc(m.Hidden, sandbox.Mount{Host: host}.Shows)) {
		return "", nil, outside
	}
	if err == nil {
		b, err = readBelow(m.Host, "."+strings.TrimPrefix(host, m.Host))
	}
	if _, coded := errors.AsType[*fault.Error](err); err != nil && !coded {
		return "", nil, fault.New("skill_not_found", "%.200q is not a folder that can be read", dir).WithHint("give the folder that holds the SKILL.md")
	}
	return dir, b, err
}

func readBelow(mount, dir string) (bundle.Bundle, error) {
	root, err := os.OpenRoot(mount)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return skill.ReadBundleFS(folderIn{root, dir})
}

// folderIn opens without blocking, since a command may have left a FIFO.
type folderIn struct {
	root *os.Root
	dir  string
}

func (f folderIn) Open(name string) (fs.File, error) {
	return f.root.OpenFile(path.Join(f.dir, name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
