package hosttool_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/run/tool"
)

func TestARelativePathIsFoundInTheWorkspaceToo(t *testing.T) {
	b := project(t)
	assert.Equal(t, "1\t// todo: two\n[this is /workspace/src/app.js]", b.text(tool.ReadFile, args{"path": "src/app.js"}))
	assert.Equal(t, "1\t// todo: two\n[this is /workspace/src/app.js]", b.text(tool.ReadFile, args{"path": "../workspace/src/app.js"}))
	assert.Equal(t, "/workspace/src/deep/lib.go:1:// TODO: three", b.text(tool.Grep, args{"pattern": "TODO", "path": "src"}))
	assert.Equal(t, "/workspace/src/app.js", b.text(tool.Glob, args{"pattern": "*.js", "path": "./src/"}))
	assert.Contains(t, b.call(tool.ReadFile, "file_not_found", args{"path": "absent"}).Text, "no /output/absent or /workspace/absent")

	edit := args{"path": "main.go", "old_str": "one", "new_str": "1"}
	b.call(tool.StrReplace, "path_read_only", edit)
	b.WorkspaceWritable = true
	assert.Equal(t, "replaced the text at line 2 of /workspace/main.go", b.text(tool.StrReplace, edit))

	assert.Equal(t, "wrote 7 bytes to /output/main.go", b.text(tool.WriteFile, args{"path": "main.go", "content": "TODO: 0"}))
	assert.Equal(t, "1\tTODO: 0\n[this is /output/main.go; there is also /workspace/main.go]", b.text(tool.ReadFile, args{"path": "./main.go"}))
	assert.Equal(t, "/output/main.go:1:TODO: 0\n/workspace/main.go:2:// TODO: 1", b.text(tool.Grep, args{"pattern": `TODO: \d`, "path": "."}))
}

func TestGitIgnoredFilesAreLeftOutUnlessAskedFor(t *testing.T) {
	b := fileBench(t)
	b.put(b.Workspace+"/.gitignore", "node_modules/\r\n*.log\r\n/.env\r\n")
	b.put(b.Workspace+"/src/.gitignore", "!kept.log\n/made.js\n")
	b.put(b.Workspace+"/node_modules/a/index.js", strings.Repeat("key\n", 600))
	for _, name := range []string{".env", "made.js", "src/.env", "src/kept.log", "src/lost.log", "src/made.js"} {
		b.put(b.Workspace+"/"+name, "key")
	}
	leftOut := func(names string) string {
		return "\n[git-ignored, so left out: " + names + "; set include_ignored to search them too]"
	}
	assert.Equal(t, "/workspace/made.js:1:key\n/workspace/src/.env:1:key\n/workspace/src/kept.log:1:key"+
		leftOut("/workspace/.env, /workspace/src/lost.log, /workspace/src/made.js, /workspace/node_modules/"), b.text(tool.Grep, args{"pattern": "key"}))
	assert.Equal(t, "/workspace/src/kept.log"+leftOut("/workspace/src/lost.log"), b.text(tool.Glob, args{"pattern": "src/*.log"}))

	assert.Equal(t, "/workspace/.env\n/workspace/src/.env", b.text(tool.Glob, args{"pattern": "**/.env", "include_ignored": true}))
	assert.Contains(t, b.text(tool.Grep, args{"pattern": "key", "include_ignored": true}), "of 606 lines in 7 files")
	assert.Equal(t, "/workspace/.env:1:key", b.text(tool.Grep, args{"pattern": "key", "path": ".env"}))
	assert.Equal(t, "/workspace/node_modules/a/index.js", b.text(tool.Glob, args{"pattern": "node_modules/a/**"}))

	for i := range 20 {
		b.put(fmt.Sprintf("%s/%02d.log", b.Workspace, i), "")
	}
	assert.Contains(t, b.text(tool.Glob, args{"pattern": "**/*.log"}), "/workspace/07.log, /workspace/node_modules/, and 13 more;")
}

func TestALinkGivesNoIgnoreRules(t *testing.T) {
	b := project(t)
	b.put(b.root+"/rules", "*\n")
	require.NoError(t, os.Symlink("../rules", b.Workspace+"/.gitignore"))
	assert.Equal(t, "/workspace/main.go", b.text(tool.Glob, args{"pattern": "*.go"}))
}

func TestACutSearchGivesItsTotal(t *testing.T) {
	b := fileBench(t)
	for i := range 1003 {
		b.put(fmt.Sprintf("%s/%04d", b.Workspace, i), "x\ny\nx\n")
	}
	assert.Contains(t, b.text(tool.Glob, args{"pattern": "*"}), "/0999\n[cut: there are more matches: these are 1000 of 1003;")
	assert.Contains(t, b.text(tool.Grep, args{"pattern": "x"}), "these are 500 of 2006 lines in 1003 files;")
	assert.Contains(t, b.text(tool.Grep, args{"pattern": "y", "context": 1}), "these are 125 of 1003 lines in 1003 files;")
	assert.Contains(t, b.text(tool.Grep, args{"pattern": "x", "count": true}), "/0499:2\n[cut: there are more matches: 2006 lines in 1003 files in all;")
	assert.Equal(t, "/workspace/0001:2\n/workspace/1001:2\n[4 lines in 2 files in all]", b.text(tool.Grep, args{"pattern": "x", "count": true, "glob": "?001"}))
	assert.Contains(t, b.text(tool.ReadFile, args{"path": "/workspace", "limit": 2}), "the folder has 1003 names; go on with offset 3")
}

func TestGrepShowsTheLinesAround(t *testing.T) {
	b := fileBench(t)
	b.put(b.Output+"/a", "1\n2\n3\nhit\n5\nhit\n7\n8\n9\n10\n11\nhit\n")
	b.put(b.Output+"/b", "hit\n2\n")
	assert.Equal(t, "a-2-2 a-3-3 a:4:hit a-5-5 a:6:hit a-7-7 a-8-8 -- a-10-10 a-11-11 a:12:hit -- b:1:hit b-2-2",
		strings.NewReplacer("/output/", "", "\n", " ").Replace(b.text(tool.Grep, args{"pattern": "hit", "path": "/output", "context": 2})))
	b.call(tool.Grep, "tool_arguments_invalid", args{"pattern": "hit", "context": -1})
}
