package service

import (
	"context"
	"io"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/compare"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/record/signer"
)

const eventPath = "/runs/{id}/sessions/{session}/events/{seq}"

// The verbs that read a run's record, and prove it.
var (
	ReadTranscript = verb("readTranscript", "GET /runs/{id}/transcript", viewer, "Read a page of a run's events, with large fields put back", (*Local).readTranscript)
	ReadEvent      = verb("readEvent", "GET "+eventPath, viewer, "Read one event, whole", (*Local).readEvent)
	_              = verb("readToolOutput", "GET "+eventPath+"/output", viewer, "Download all that was stored of a tool's output", (*Local).readToolOutput, gives(octetStream))
	ReplayRun      = verb("replayRun", "GET /runs/{id}/replay", viewer, "Rebuild every model request, or with at show one", (*Local).replayRun)
	VerifyRun      = verb("verifyRun", "GET /runs/{id}/verify", viewer, "Check a run's chains, objects, snapshots and signature", (*Local).verifyRun)
	ExportRun      = verb("exportRun", "GET /runs/{id}/export", viewer, "Download a run as one signed file", (*Local).exportRun, gives(zipFile))
	PreviewExport  = verb("previewExport", "GET /runs/{id}/export/preview", viewer, "Say what an export would hold, and which events quote what it withholds", (*Local).previewExport)
	StampRun       = verb("stampRun", "POST /runs/{id}/stamp", operator, "Have a run's last seal stamped by the authority in the settings", (*Local).stampRun)
	CompareRuns    = verb("compareRuns", "GET /runs/{id}/compare", viewer, "Put two runs side by side", (*Local).compareRuns)
	TraceRun       = verb("traceRun", "GET /runs/{id}/trace", viewer, "Download a run as one page that opens offline", (*Local).traceRun, gives("text/html"))
)

// TranscriptRequest asks for a page of events.
type TranscriptRequest struct {
	RunRef
	Session string `json:"-" query:"session" doc:"Only this session's events."`
	From    int    `json:"-" query:"from" min:"1" doc:"The first event, counted from 1. The default is the last page."`
	Limit   int    `json:"-" query:"limit" default:"100" max:"500" doc:"From 0 to 500; the default is 100."`
}

func (l *Local) readTranscript(ctx context.Context, in TranscriptRequest) (*index.Transcript, error) {
	return l.Transcript(ctx, in.Run, index.Page{Session: in.Session, From: in.From, Limit: in.Limit})
}

// EventRef names an event.
type EventRef struct {
	Run     string `json:"-" path:"id"`
	Session string `json:"-" path:"session"`
	Seq     int    `json:"-" path:"seq" min:"1"`
}

func (l *Local) readEvent(ctx context.Context, in EventRef) (*index.Entry, error) {
	return l.Entry(ctx, in.Run, in.Session, in.Seq)
}

func (l *Local) readToolOutput(ctx context.Context, in EventRef) (File, error) {
	content, err := l.CommandOutput(ctx, in.Run, in.Session, in.Seq)
	return fileOf(octetStream, "output.txt", content), err
}

// ReplayRequest asks for the whole of a run's replay or, with At, for one step.
type ReplayRequest struct {
	RunRef
	At string `json:"-" query:"at" doc:"A step such as D-001:2, a number, or the cursor of a reply."`
}

// Replay is the one or the other.
type Replay struct {
	*audit.Replayed
	*audit.Step
}

// ReplayOf replays any record.
func ReplayOf(ctx context.Context, record audit.Record, at string) (out Replay, err error) {
	if at != "" {
		out.Step, err = audit.ReplayAt(ctx, record, at)
	} else {
		out.Replayed, err = audit.Replay(ctx, record)
	}
	return out, err
}

func (l *Local) replayRun(ctx context.Context, in ReplayRequest) (Replay, error) {
	return ReplayOf(ctx, l.Record(in.Run), in.At)
}

func (l *Local) verifyRun(ctx context.Context, in RunRef) (*audit.Verification, error) {
	return audit.Verify(ctx, l.Record(in.Run))
}

// ExportRequest asks for a run as it may leave the home.
type ExportRequest struct {
	RunRef
	WithCredentials bool   `json:"-" query:"withCredentials" doc:"Include the cookies and tokens that targets sent."`
	Withhold        string `json:"-" query:"withhold" doc:"What to leave out: any of skills,bodies,outputs."`
}

func (l *Local) leaving(ctx context.Context, in ExportRequest) (audit.Record, []audit.Quote, error) {
	kinds, err := audit.Kinds(in.Withhold)
	if err != nil {
		return nil, nil, err
	}
	return audit.Withhold(ctx, audit.Public(l.Record(in.Run), in.WithCredentials), kinds)
}

func (l *Local) previewExport(ctx context.Context, in ExportRequest) (*audit.Verification, error) {
	record, quotes, err := l.leaving(ctx, in)
	if err != nil {
		return nil, err
	}
	v, err := audit.Verify(ctx, record)
	if err == nil {
		v.Quotes = quotes
	}
	return v, err
}

func (l *Local) exportRun(ctx context.Context, in ExportRequest) (File, error) {
	record, _, err := l.leaving(ctx, in)
	if err != nil {
		return File{}, err
	}
	key, err := signer.Load(l.Dir)
	return File{"remit-" + in.Run[:8] + ".zip", zipFile, func(w io.Writer) error {
		_, err := audit.Export(ctx, record, key, time.Now(), w)
		return err
	}}, err
}

// Export writes a run to path. What it returns was verified here, from the file.
func Export(ctx context.Context, s Service, in ExportRequest, path string) (v *audit.Verification, err error) {
	file, err := ExportRun.Call(ctx, s, in)
	if err == nil {
		err = file.Save(path)
	}
	if err != nil {
		return nil, err
	}
	err = audit.WithArchive(path, func(archive *audit.Archive) (err error) {
		if v, err = audit.Verify(ctx, archive); err != nil {
			return err
		}
		return v.Damage.Err()
	})
	if err == nil && in.Withhold != "" {
		var preview *audit.Verification
		if preview, err = PreviewExport.Call(ctx, s, in); err == nil {
			v.Quotes = preview.Quotes
		}
	}
	return v, err
}

func (l *Local) traceRun(ctx context.Context, in RunRef) (File, error) {
	if l.home.Trace == nil {
		return File{}, fault.New("route_not_found", "this server has no pages")
	}
	return File{"remit-" + in.Run[:8] + ".html", "text/html; charset=utf-8", func(w io.Writer) error { return l.home.Trace(ctx, w, l.App, in.Run) }}, nil
}

func (l *Local) stampRun(ctx context.Context, in RunRef) (*audit.Verification, error) {
	if err := l.Stamp(ctx, in.Run); err != nil {
		return nil, err
	}
	return l.verifyRun(ctx, in)
}

// CompareRequest names two runs.
type CompareRequest struct {
	RunRef
	With string `json:"-" query:"with" doc:"The second run."`
}

func (l *Local) compareRuns(ctx context.Context, in CompareRequest) (*compare.Comparison, error) {
	other, err := l.Resolve(ctx, in.With)
	if err != nil {
		return nil, err
	}
	return compare.Runs(ctx, l.Record(in.Run), l.Record(other))
}
