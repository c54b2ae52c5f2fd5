package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/signer"
)

type home struct {
	*testing.T
	log *eventlog.Log
	key signer.Key
}

func newHome(t *testing.T, opts eventlog.Options) *home {
	h, dir := &home{T: t}, t.TempDir()
	var err error
	h.log, err = eventlog.Open(dir, opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.log.Close()) })
	h.key, err = signer.Load(dir)
	require.NoError(t, err)
	return h
}

func (h *home) try(path string) (Report, error) { return Import(h.Context(), h.log, h.key, nil, path) }

func (h *home) all(path string) Report {
	h.Helper()
	report, err := h.try(path)
	require.NoError(h, err)
	return report
}

// one imports a source that is one run.
func (h *home) one(path string) audit.Run {
	h.Helper()
	report := h.all(path)
	require.Empty(h, report.Refused)
	require.Len(h, report.Runs, 1)
	return h.view(report.Runs[0].ID)
}

// view also demands that the run verifies, under the home's key.
func (h *home) view(id string) audit.Run {
	h.Helper()
	run, v, err := audit.Examine(h.Context(), audit.InLog(h.log, id), func(event.Event, event.Data) {})
	require.NoError(h, err)
	require.Equal(h, h.key.Fingerprint(), v.Signer)
	return *run
}

func (h *home) events(id string) (all []event.Event) {
	require.NoError(h, h.log.ReadRun(h.Context(), id, func(e event.Event) error {
		all = append(all, e)
		return nil
	}))
	return all
}

func (h *home) refuses(path, code string) {
	h.Helper()
	before, err := h.log.Runs()
	require.NoError(h, err)
	_, refusal := h.try(path)
	require.Equal(h, code, fault.Code(refusal), "%v", refusal)
	after, err := h.log.Runs()
	require.NoError(h, err)
	require.Equal(h, before, after)
}

// files are contents by path. A content of "-> TARGET" makes a link.
type files map[string]string

func (f files) write(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, link := strings.CutPrefix(content, "-> "); link {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

// logOf is a log of one turn. header holds the members of its first line.
func logOf(header, task string, rows ...string) string {
	return `{"type":"session",` + header + "}\n" + `{"type":"turn/start"}` + "\n" + said("user", task) + strings.Join(rows, "") +
		`{"type":"assistant/message","data":{"content":"done"}}` + "\n" + `{"type":"turn/end","data":{"reason":{"kind":"completed"}}}` + "\n"
}

func said(kind, text string) string {
	return fmt.Sprintf(`{"type":"user/message","data":{"content":%q,"source":{"kind":%q}}}`+"\n", text, kind)
}

func called(id, tool, arguments string) string {
	return fmt.Sprintf(`{"type":"tool/call","data":{"callId":%q,"name":%q,"arguments":%q}}`+"\n", id, tool, arguments)
}

func answered(id, text string, failed bool) string {
	return fmt.Sprintf(`{"type":"tool/result","data":{"callId":%q,"content":%q,"isError":%t}}`+"\n", id, text, failed)
}

func childOf(parent, id string) string {
	return fmt.Sprintf(`"id":%q,"parentSession":%q,"origin":"subagent"`, id, parent)
}
