package runner_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func bytesIn(b *testing.B, dir string) (size float64) {
	require.NoError(b, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			info, _ := entry.Info()
			size += float64(info.Size())
		}
		return err
	}))
	return size
}

func bytesWritten(b *testing.B) float64 {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Oublock) * 512
}

// BenchmarkFootprint fills a home with 30 runs that each read 150 files of source code, and removes one.
func BenchmarkFootprint(b *testing.B) {
	files, err := filepath.Glob(doctest.Path(b, "internal") + "/*/*/*.go")
	require.NoError(b, err)
	for b.Loop() {
		r := newRig(b).agent("bare")
		var replies []model.Reply
		for n, file := range files[:150] {
			text, err := os.ReadFile(file)
			require.NoError(b, err)
			r.write(filepath.Join(r.workspace, fmt.Sprint(n)), string(text))
			replies = append(replies, modeltest.Call("read_file", fmt.Sprintf(`{"path":"/workspace/%d"}`, n)))
		}
		replies = append(replies, modeltest.Say("Done."))
		r.write(filepath.Join(r.dir, "config.yaml"), "context_window: 2000000\n")
		r.inProcess(func(req model.Request) (model.Reply, error) { return replies[len(req.Messages)/2], nil }).open()
		var runs []string
		for range 30 {
			runs = append(runs, r.run("work", "bare").ID)
		}
		r.close()
		log, second := bytesIn(b, filepath.Join(r.dir, "log")), bytesIn(b, filepath.Join(r.dir, "log", "copy"))
		b.ReportMetric((log-second)/30e6, "MB/run")
		b.ReportMetric(log/(log-second), "times-with-copy")

		r.open()
		before, began := bytesWritten(b), time.Now()
		r.remove(runs[15])
		b.ReportMetric(time.Since(began).Seconds(), "s/rm")
		b.ReportMetric((bytesWritten(b)-before)/1e6, "MB/rm")
	}
}
