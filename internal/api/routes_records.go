package api

import (
	"bytes"
	"math"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/skill/bundle"
)

const (
	octetStream = "application/octet-stream"
	zipFile     = "application/zip"
)

type frozenFile struct {
	Path       string `json:"path"`
	Size       int    `json:"size"`
	Executable bool   `json:"executable"`
}

type frozenFiles struct {
	Files []frozenFile `json:"files"`
}

// replayed is the whole run's replay or, with at, one step of it.
type replayed any

func (s *server) recordRoutes() []route {
	const delegation, oneEvent = "/runs/{id}/delegations/{delegation}", "/runs/{id}/sessions/{session}/events/{seq}"
	file := func(media, path, name, summary string, send func(c *call, run string) error) route {
		return stream(access.Viewer, media, path, name, summary, func(c *call) error {
			_, err := onRun(func(c *call, run string) (struct{}, error) { return struct{}{}, send(c, run) })(c)
			return err
		})
	}
	return []route{
		get("/runs/{id}/transcript", "readTranscript", "Read a page of a run's events, with large fields put back", onRun(s.transcript)).with(
			text("session", "Only this session's events."), number("from", "The first event, counted from 1. The default is the last page."), number("limit", "From 0 to 500; the default is 100.")),
		get(oneEvent, "readEvent", "Read one event, whole", onRun(func(c *call, run string) (*audit.Entry, error) {
			if seq := c.number("seq", 0, 1, math.MaxInt32); c.bad == nil {
				return s.app.Entry(c.ctx, run, c.path("session"), seq)
			}
			return nil, c.bad
		})),
		file(octetStream, oneEvent+"/output", "readToolOutput", "Download all that was stored of a tool's output", s.toolOutput),
		get("/runs/{id}/replay", "replayRun", "Rebuild every model request, or with at show one", onRun(func(c *call, run string) (replayed, error) {
			if at := c.query("at"); at != "" {
				return audit.ReplayAt(c.ctx, s.app.Record(run), at)
			}
			return audit.Replay(c.ctx, s.app.Record(run))
		})).with(text("at", "A step such as D-001:2, a number, or the cursor of a reply.")),
		get("/runs/{id}/verify", "verifyRun", "Check a run's chains, objects, snapshots and signature", onRun(func(c *call, run string) (*audit.Verification, error) {
			return audit.Verify(c.ctx, s.app.Record(run))
		})),
		file(zipFile, "/runs/{id}/export", "exportRun", "Download a run as one signed file", func(c *call, run string) error {
			return c.downloadMade(zipFile, "remit-"+run[:8]+".zip", func(file string) error {
				_, err := s.app.Export(c.ctx, run, file)
				return err
			})
		}),
		file("text/html", "/runs/{id}/trace", "traceRun", "Download a run as one page that opens offline", s.trace),
		get(delegation, "showDelegation", "Show a delegation with its manifest and profile", s.dossier),
		get(delegation+"/diff", "diffDelegation", "Compare a delegation's snapshot with today's library", onRun(func(c *call, run string) (*app.Drift, error) {
			return c.home.Drift(c.ctx, run, c.path("delegation"))
		})),
		get(delegation+"/skills/{skill}", "listFrozenFiles", "List the frozen files of a granted skill", func(c *call) (out frozenFiles, err error) {
			files, err := s.frozen(c)
			for _, f := range files {
				out.Files = append(out.Files, frozenFile{f.Path, len(f.Content), f.Executable})
			}
			return out, err
		}),
		stream(access.Viewer, octetStream, delegation+"/skills/{skill}/{path...}", "readFrozenFile", "Download a frozen file", func(c *call) error {
			return c.downloadFrom(s.frozen(c))
		}),
		file(octetStream, delegation+"/output/{path...}", "readOutputFile", "Download a file that a delegation left", func(c *call, run string) error {
			return c.downloadFrom(s.app.Output(c.ctx, run, c.path("delegation")))
		}),
	}
}

func (s *server) transcript(c *call, run string) (*audit.Transcript, error) {
	page := audit.Page{Session: c.query("session"), From: c.number("from", 0, 1, math.MaxInt32), Limit: c.number("limit", 100, 0, 500)}
	if c.bad != nil {
		return nil, c.bad
	}
	return s.app.Transcript(c.ctx, run, page)
}

func (s *server) toolOutput(c *call, run string) error {
	seq := c.number("seq", 0, 1, math.MaxInt32)
	if c.bad != nil {
		return c.bad
	}
	content, err := s.app.CommandOutput(c.ctx, run, c.path("session"), seq)
	if err != nil {
		return err
	}
	return c.download(octetStream, "output.txt", bytes.NewReader(content))
}

func (s *server) trace(c *call, run string) error {
	if s.opts.Trace == nil {
		return fault.New("route_not_found", "this server has no pages")
	}
	var page bytes.Buffer
	if err := s.opts.Trace(c.ctx, &page, s.app, run); err != nil {
		return err
	}
	return c.download("text/html; charset=utf-8", "remit-"+run[:8]+".html", bytes.NewReader(page.Bytes()))
}

func (s *server) dossier(c *call) (*audit.Dossier, error) {
	run, err := s.run(c)
	if err != nil {
		return nil, err
	}
	return s.app.Dossier(c.ctx, run, c.path("delegation"))
}

func (s *server) frozen(c *call) (bundle.Bundle, error) {
	d, err := s.dossier(c)
	if err != nil {
		return nil, err
	}
	return d.Skill(c.path("skill"))
}

func (c *call) downloadFrom(files bundle.Bundle, err error) error {
	if err != nil {
		return err
	}
	i := slices.IndexFunc(files, func(f bundle.File) bool { return f.Path == c.path("path") })
	if i < 0 {
		return fault.New("file_not_found", "there is no file %q", c.path("path"))
	}
	return c.download(octetStream, files[i].Path, bytes.NewReader(files[i].Content))
}
