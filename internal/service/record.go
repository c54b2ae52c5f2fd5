package service

import (
	"context"
	"io"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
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
	WithCredentials bool `json:"-" query:"withCredentials" doc:"Include the cookies and tokens that targets sent."`
}

func (l *Local) exportRun(ctx context.Context, in ExportRequest) (File, error) {
	key, err := signer.Load(l.Dir)
	return File{"remit-" + in.Run[:8] + ".zip", zipFile, func(w io.Writer) error {
		_, err := audit.Export(ctx, audit.Public(l.Record(in.Run), in.WithCredentials), key, time.Now(), w)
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
	return v, err
}

func (l *Local) traceRun(ctx context.Context, in RunRef) (File, error) {
	if l.home.Trace == nil {
		return File{}, fault.New("route_not_found", "this server has no pages")
	}
	return File{"remit-" + in.Run[:8] + ".html", "text/html; charset=utf-8", func(w io.Writer) error { return l.home.Trace(ctx, w, l.App, in.Run) }}, nil
}
