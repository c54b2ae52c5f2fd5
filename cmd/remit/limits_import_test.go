package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/record/importer/dsh"
)

func legacyWith(file string) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		u := player(t)
		dir := filepath.Join(u.workspace, "D-003")
		require.NoError(t, os.CopyFS(dir, os.DirFS(doctest.Path(t, "fixtures/legacy/D-003"))))
		sparse(t, filepath.Join(dir, file), n)
		return u.typing("import", dir)
	}
}

func legacyBundles(t *testing.T, n int) doctest.Step {
	const skills = 20
	u := player(t)
	dir := filepath.Join(u.workspace, "D-001")
	write(t, filepath.Join(dir, "input", "task.md"), "Look.")
	for i := range skills {
		sparse(t, write(t, filepath.Join(dir, "input", "skills", fmt.Sprint("s", i), "SKILL.md"), smallSkill)+".data", (n+i)/skills-len(smallSkill))
	}
	return u.typing("import", dir)
}

const logHeader = `{"type":"session","version":0,"id":"s%d","createdAt":1772442000000%s}` + "\n"

func logsOf(t *testing.T, n int) doctest.Step {
	const logs = 8
	u := player(t)
	for i, parent := 0, ""; i < logs; i, parent = i+1, `,"parentSession":"s0","origin":"subagent"` {
		sparse(t, write(t, filepath.Join(u.workspace, fmt.Sprint("s", i), "session.jsonl"), fmt.Sprintf(logHeader, i, parent)), (n+i)/logs)
	}
	return u.typing("import", u.workspace)
}

func manyMessages(n int) string {
	return fmt.Sprintf(logHeader, 0, "") +
		numbered(`{"type":"user/message","seq":%d,"time":1772442000200,"data":{"content":[{"type":"text","text":"Go on."}],"source":{"kind":"user"}}}`+"\n", n)
}

// legacySkill imports a delegation whose one skill is added to by fill.
func legacySkill(fill func(t *testing.T, dir string, n int)) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		u := player(t)
		dir := filepath.Join(u.workspace, "D-001")
		fill(t, filepath.Dir(write(t, filepath.Join(dir, "input", "skills", "big", "SKILL.md"), smallSkill)), n)
		return u.typing("import", dir)
	}
}

func legacyOutputFiles(t *testing.T, n int) doctest.Step {
	u := player(t)
	dir := filepath.Join(u.workspace, "D-001")
	write(t, filepath.Join(dir, "input", "skills", "big", "SKILL.md"), smallSkill)
	doctest.Files(t, filepath.Join(dir, "output"), n)
	return u.typing("import", dir)
}

func logOf(content func(n int) string) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		u := player(t)
		return u.typing("import", write(t, filepath.Join(u.workspace, "session.jsonl"), content(n)))
	}
}

func lineOf(t *testing.T, n int) doctest.Step {
	content := fmt.Sprintf(logHeader, 0, "") + padded("", n) + "\n"
	return func(context.Context) string {
		log, err := dsh.Open(strings.NewReader(content))
		require.NoError(t, err)
		session, err := log.Session()
		require.NoError(t, err)
		return strings.Join(session.Damage, "\n")
	}
}

func longList(n int) string {
	return fmt.Sprintf(logHeader, 0, "") + `{"type":"user/message","seq":0,"data":{"content":[{}` + strings.Repeat(",{}", n-1) + "]}}\n"
}

// wideWindow is two zstd frames of one raw block each. The second asks for the least window that holds n bytes.
func wideWindow(n int) string {
	frame := func(window byte, text string) string {
		block := len(text)<<3 | 1
		return "\x28\xb5\x2f\xfd\x00" + string([]byte{window, byte(block), byte(block >> 8), byte(block >> 16)}) + text
	}
	var window byte
	for (8+int(window&7))<<(7+window>>3) < n {
		window++
	}
	return frame(0, fmt.Sprintf(logHeader, 0, "")) + frame(window, "\n")
}
