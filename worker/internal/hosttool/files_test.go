package hosttool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
)

// refusedByAll tries the path with each file tool that can take a file.
func (b *bench) refusedByAll(code, path string) {
	b.t.Helper()
	for _, name := range []string{tool.ReadFile, tool.WriteFile, tool.StrReplace, tool.Grep} {
		b.call(name, code, args{"path": path, "content": "new", "old_str": "secret", "new_str": "new", "pattern": "."})
	}
}

func TestEveryWayToNameAFile(t *testing.T) {
	b := fileBench(t)
	for _, dir := range []string{b.Workspace, b.Output, b.Skills, b.Delegations} {
		b.put(dir+"/d/f", filepath.Base(dir))
	}
	require.NoError(t, os.Symlink("d/f", b.Workspace+"/link"))
	for path, want := range map[string]string{
		"/workspace/d/f": "project", "$WORKSPACE/d/f": "project", "${WORKSPACE}/d/f": "project", "/workspace/link": "project",
		b.Workspace + "/d/f": "project", "/output/../workspace//d/./f": "project", "$OUTPUT/d/f": "out",
		"/skills/d/f": "loaded", "$SKILLS/d/f": "loaded", "/delegations/d/f": "done", b.Delegations + "/d/f": "done",
	} {
		assert.Equal(t, "1\t"+want, b.text(tool.ReadFile, args{"path": path}), path)
	}
	b.call(tool.ReadFile, "file_not_found", args{"path": b.Workspace + "/absent"})
	b.call(tool.ReadFile, "file_not_found", args{"path": "d/f/below"})
	b.call(tool.ReadFile, "file_failed", args{"path": strings.Repeat("n", 300)})
	b.refusedByAll("tool_arguments_invalid", "a\x00b")
}

func TestNoWayOutOfAMount(t *testing.T) {
	b := fileBench(t)
	b.put(b.root+"/home/key", "secret")
	b.put(b.root+"/project-two/key", "secret")
	require.NoError(t, os.Symlink(b.root+"/home", b.Output+"/absolute"))
	require.NoError(t, os.Symlink("..", b.Output+"/relative"))
	require.NoError(t, os.Symlink("../key", b.Output+"/key"))
	for _, path := range []string{
		b.root + "/home/key", b.root + "/project-two/key", b.Output + "/../key", "../key", "/output/../key", "/outputs/key",
		"absolute/key", "relative/key", "/key", "$HOME/key", "~/key",
	} {
		b.refusedByAll("path_outside_mounts", path)
	}
	b.call(tool.ReadFile, "path_outside_mounts", args{"path": "key"})
	b.call(tool.WriteFile, "file_not_regular", args{"path": "key", "content": "new"})
	b.call(tool.Glob, "path_outside_mounts", args{"pattern": "/output/relative/*"})
	b.call(tool.Glob, "path_outside_mounts", args{"pattern": "../*"})
	assert.Equal(t, "/output/absolute\n/output/key\n/output/relative", b.text(tool.Glob, args{"pattern": "**", "path": "/output"}))
	assert.Equal(t, "[no line in /output matches]", b.text(tool.Grep, args{"pattern": "secret", "path": "/output"}))
	assert.Equal(t, "secret", b.get(b.Output+"/relative/key"), "the links do lead there")
}

func TestAHiddenFolderInsideAMount(t *testing.T) {
	b := fileBench(t)
	b.put(b.Workspace+"/user/key", "secret")
	require.NoError(t, os.Symlink("user", b.Workspace+"/link"))
	assert.Equal(t, "1\tsecret", b.text(tool.ReadFile, args{"path": "/workspace/link/key"}))

	b.Hidden = append(b.Hidden, b.Workspace+"/user")
	for _, path := range []string{"/workspace/user/key", "/workspace/link/key", "/workspace/link/new/file"} {
		b.refusedByAll("path_outside_mounts", path)
	}
	assert.Equal(t, "/workspace/link", b.text(tool.Glob, args{"pattern": "**"}))
	assert.Equal(t, "[no line in /workspace matches]", b.text(tool.Grep, args{"pattern": "secret"}))
}

func TestSpecialFilesAreRefusedWithoutWaiting(t *testing.T) {
	b := fileBench(t)
	require.NoError(t, syscall.Mkfifo(b.Output+"/pipe", 0o600))
	b.refusedByAll("file_not_regular", "pipe")
	b.refusedByAll("file_not_found", "pipe/below")
	b.text(tool.Grep, args{"pattern": ".", "path": "/output"})
	b.call(tool.WriteFile, "file_not_regular", args{"path": "/output", "content": ""})
}

func TestReadFilePages(t *testing.T) {
	b := fileBench(t)
	var content, numbered strings.Builder
	for i := 1; i <= 5000; i++ {
		fmt.Fprintf(&content, "this is line %d\r\n", i)
		fmt.Fprintf(&numbered, "%d\tthis is line %d\n", i, i)
	}
	b.put(b.Output+"/long", content.String())

	var read strings.Builder
	for offset, more := 1, true; more; {
		var page, note string
		page, note, more = strings.Cut(b.text(tool.ReadFile, args{"path": "long", "offset": offset}), "\n[cut: ")
		read.WriteString(page + "\n")
		_, _ = fmt.Sscanf(note, "the file has %d bytes; go on with offset %d", new(int), &offset)
	}
	assert.Equal(t, numbered.String(), read.String())
	assert.Equal(t, "5000\tthis is line 5000", b.text(tool.ReadFile, args{"path": "long", "offset": 5000, "limit": 1}))
	assert.Contains(t, b.text(tool.ReadFile, args{"path": "long", "offset": 7, "limit": 2}), "line 8\n[cut")
	assert.Equal(t, "[the file has only 5000 lines]", b.text(tool.ReadFile, args{"path": "long", "offset": 5001}))
}

func TestReadFileWithOddContent(t *testing.T) {
	b := fileBench(t)
	read := func(code, content string) string {
		b.put(b.Output+"/d/f", content)
		return b.call(tool.ReadFile, code, args{"path": "d/f"}).Text
	}
	assert.Equal(t, "[the file is empty]", read("", ""))
	assert.Equal(t, "1\tcaf\uFFFD\n[the file is not UTF-8, so some bytes are shown as \uFFFD; "+
		`find its encoding, then use exec: iconv -f ENCODING -t UTF-8 "$OUTPUT/d/f"]`, read("", "caf\xe9\n"))
	assert.Equal(t, "1\tcaf\uFFFD", read("", "caf\uFFFD\n"), "this one is UTF-8")
	assert.Contains(t, read("file_binary", "\x7fELF\x00"), "5 bytes")
	assert.Equal(t, "1\t"+strings.Repeat("語", 2000)+" [cut: the line goes on; use grep or exec for the rest]\n2\tnext",
		read("", strings.Repeat("語", 2<<20)+"\nnext"))

	b.put(b.Output+"/two\nlines", "")
	assert.Equal(t, "d/\ntwo\\nlines", b.text(tool.ReadFile, args{"path": "/output"}))
}

func TestWriteFile(t *testing.T) {
	b := newBench(t, sandbox.None, sandbox.Limits{FileBytes: 10})
	assert.Equal(t, "wrote 3 bytes to /output/a/b/c.sh", b.text(tool.WriteFile, args{"path": "a/b/c.sh", "content": "one"}))
	require.NoError(t, os.Chmod(b.Output+"/a/b/c.sh", 0o755))
	b.text(tool.WriteFile, args{"path": "a/b/c.sh", "content": "echo two"})
	b.call(tool.WriteFile, "file_too_large", args{"path": "a/b/c.sh", "content": "echo eleven"})
	assert.Equal(t, "two\nc.sh\n", b.text(tool.Exec, args{"command": "a/b/c.sh; ls -A a/b"}))

	for _, mount := range []string{"/workspace", "/skills", "/delegations", b.Skills} {
		b.call(tool.WriteFile, "path_read_only", args{"path": mount + "/f", "content": ""})
		b.call(tool.StrReplace, "path_read_only", args{"path": mount + "/f", "old_str": "a", "new_str": ""})
	}
	b.WorkspaceWritable = true
	b.text(tool.WriteFile, args{"path": "/workspace/f", "content": ""})
	assert.FileExists(t, b.Workspace+"/f")
}

func TestWritesDoNotPassThroughAHardLink(t *testing.T) {
	b := fileBench(t)
	b.put(b.Skills+"/SKILL.md", "frozen")
	for name, a := range map[string]args{
		tool.WriteFile:  {"path": tool.WriteFile, "content": "thawed"},
		tool.StrReplace: {"path": tool.StrReplace, "old_str": "frozen", "new_str": "thawed"},
	} {
		require.NoError(t, os.Link(b.Skills+"/SKILL.md", b.Output+"/"+name))
		b.text(name, a)
		assert.Equal(t, "thawed", b.get(b.Output+"/"+name))
		assert.Equal(t, "frozen", b.get(b.Skills+"/SKILL.md"))
	}
}

func TestStrReplace(t *testing.T) {
	b := fileBench(t)
	for _, c := range []struct{ before, old, new, code, after string }{
		{"a\nb\xff\n", "a\n", "", "", "b\xff\n"},
		{"a\r\nb\r\nc\r\n", "a\nb", "x\ny", "", "x\r\ny\r\nc\r\n"},
		{"a\nb\n", "c", "d", "text_not_found", "a\nb\n"},
		{"a\na\n", "a", "b", "text_ambiguous", "a\na\n"},
		{"aaa", "aa", "b", "text_ambiguous", "aaa"},
	} {
		b.put(b.Output+"/f", c.before)
		b.call(tool.StrReplace, c.code, args{"path": "f", "old_str": c.old, "new_str": c.new})
		assert.Equal(t, c.after, b.get(b.Output+"/f"))
	}
	require.NoError(t, os.Truncate(b.Output+"/f", 1<<30))
	b.call(tool.StrReplace, "file_too_large", args{"path": "f", "old_str": "aaa", "new_str": ""})
}

func project(t *testing.T) *bench {
	t.Helper()
	b := fileBench(t)
	b.put(b.Workspace+"/main.go", "package main\n// TODO: one\n")
	b.put(b.Workspace+"/src/app.js", "// todo: two\r\n")
	b.put(b.Workspace+"/src/deep/lib.go", "// TODO: three")
	b.put(b.Workspace+"/.github/ci.yml", "# nothing\n")
	b.put(b.Workspace+"/.git/hook.go", "// TODO: never\n")
	return b
}

func TestGlob(t *testing.T) {
	b := project(t)
	for pattern, want := range map[string]string{
		"*.go":                   "/workspace/main.go",
		"**/*.go":                "/workspace/main.go\n/workspace/src/deep/lib.go",
		"**/*.{js,yml}":          "/workspace/.github/ci.yml\n/workspace/src/app.js",
		"src/*/*":                "/workspace/src/deep/lib.go",
		"./main.go":              "/workspace/main.go",
		"${WORKSPACE}/src/*.js":  "/workspace/src/app.js",
		b.Workspace + "/*/*.yml": "/workspace/.github/ci.yml",
		"**/*.rs":                "[no file in /workspace matches]",
	} {
		assert.Equal(t, want, b.text(tool.Glob, args{"pattern": pattern}), pattern)
	}
	assert.Equal(t, "/workspace/src/app.js", b.text(tool.Glob, args{"pattern": "*", "path": "$WORKSPACE/src"}))
	b.call(tool.Glob, "file_not_found", args{"pattern": "absent/*"})
	b.call(tool.Glob, "tool_arguments_invalid", args{"pattern": "[a"})
	b.call(tool.Glob, "tool_arguments_invalid", args{"pattern": strings.Repeat("{*,*}", 40) + "x"})
}

func TestGrep(t *testing.T) {
	b := project(t)
	assert.Equal(t, "/workspace/main.go:2:// TODO: one\n/workspace/src/deep/lib.go:1:// TODO: three", b.text(tool.Grep, args{"pattern": `TODO: \w+$`}))
	for _, glob := range []string{"*.js", "src/*", "/workspace/**/*.js"} {
		assert.Equal(t, "/workspace/src/app.js:1:// todo: two", b.text(tool.Grep, args{"pattern": "TODO", "ignore_case": true, "glob": glob}))
	}
	assert.Equal(t, "/workspace/main.go:1:package main", b.text(tool.Grep, args{"pattern": "^p", "path": "/workspace/main.go"}))
	b.call(tool.Grep, "tool_arguments_invalid", args{"pattern": "eval("})

	b.put(b.Output+"/binary", "\x00needle")
	b.put(b.Output+"/minified", strings.Repeat("a", 100_000)+"needle"+strings.Repeat("b", 2<<20))
	assert.Equal(t, "/output/minified:1:[cut]"+strings.Repeat("a", 100)+"needle"+strings.Repeat("b", 294)+"[cut]\n"+
		"[1 binary file skipped]\n[cut: only the first 1048576 bytes of 1 long line were searched]",
		b.text(tool.Grep, args{"pattern": "ne+dle", "path": "/output"}))
}

func TestFileToolsStopWhenTheirTimeIsUp(t *testing.T) {
	b := newBench(t, sandbox.None, sandbox.Limits{Timeout: 50 * time.Millisecond})
	b.put(b.Output+"/endless", strings.Repeat("a", 1<<20))
	assert.Contains(t, b.text(tool.Grep, args{"pattern": strings.Repeat("(a?){1000}", 20) + "[bc]", "path": "endless"}), "[cut: the search stopped")

	require.NoError(t, os.Truncate(b.Output+"/endless", 1<<40)) // sparse
	assert.Contains(t, b.text(tool.ReadFile, args{"path": "endless"}), "[cut: reading stopped")
	assert.Contains(t, b.text(tool.Grep, args{"pattern": "b", "path": "/output"}), "[cut: the search stopped")
}
