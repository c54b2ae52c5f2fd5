package plugin_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/plugin"
)

const (
	manifest = `{"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", `
	servers  = `{"$schema": "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json", `
	named    = manifest + `"name": "sea.tools"`
)

func folder(t *testing.T, pluginJSON, mcpJSON string) string {
	dir := t.TempDir()
	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(dir, "out")))
	for name, text := range map[string]string{"plugin.json": pluginJSON, "mcp.json": mcpJSON} {
		if text != "" {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	return dir
}

func TestTheManifest(t *testing.T) {
	p, err := plugin.Read(folder(t, "\uFEFF"+named+`, "version": "next", "author": {"name": "A"}, "extensions": [], "hooks": {}}`, ""))
	require.NoError(t, err)
	assert.Equal(t, "sea.tools next", p.Name+" "+p.Version)
	assert.Len(t, p.Warnings, 2)

	for text, why := range map[string]string{
		"":              "no such file",
		"[]":            "not a JSON object",
		named + ",\n}":  "line 2",
		`{"name": "a"}`: `"$schema"`,
		strings.Replace(named, "1.0", "2.0", 1) + "}": "2.0.0",
		manifest + `"Name": "a"}`:                     "the name",
		manifest + `"name": "a--b"}`:                  "the name",
		manifest + `"name": ".a"}`:                    "the name",
		named + `, "version": 1}`:                     `"version"`,
		named + `, "author": {"phone": "1"}}`:         `"phone"`,
		strings.Repeat("[", 100_000):                  "depth",
		strings.Repeat(" ", 2<<20):                    "1 MiB",
	} {
		_, err := plugin.Read(folder(t, text, ""))
		assert.Equal(t, "plugin_invalid", fault.Code(err))
		assert.ErrorContains(t, err, why)
	}
}

func TestNothingIsReadFromOutsideOrWaitedFor(t *testing.T) {
	dir := folder(t, "", "")
	require.NoError(t, os.Symlink(filepath.Join(folder(t, named+"}", ""), "plugin.json"), filepath.Join(dir, "plugin.json")))
	_, err := plugin.Read(dir)
	assert.ErrorContains(t, err, "leads out")

	dir = folder(t, named+"}", "")
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "mcp.json"), 0o600))
	p, err := plugin.Read(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"mcp.json is passed over: this is not a regular file"}, p.Warnings)
}

func TestABadServerCostsNoOther(t *testing.T) {
	const stdio, remote = `{"type": "stdio", "command": `, `{"type": "streamable-http", "url": `
	for server, valid := range map[string]bool{
		stdio + `"./bin/x", "args": ["../a"], "env": {"K": "hidden"}, "cwd": "${PLUGIN_DATA}/a"}`: true,
		stdio + `"x", "cwd": "${PLUGIN_ROOT}"}`:                                                   true,
		remote + `"https://mcp.example/hidden", "headers": {"X-Team": "hidden"}}`:                 true,
		remote + `"http://[::1]:80"}`:                                                             true,

		`null`: false, `{"command": "x"}`: false, stdio + `""}`: false, stdio + `"x -y"}`: false, stdio + `"/bin/x"}`: false,
		stdio + `"./../x"}`: false, stdio + `"./out/x"}`: false, stdio + `"x", "cwd": "data"}`: false, stdio + `"x", "cwd": "${PLUGIN_DATA}/.."}`: false,
		stdio + `"x", "env": {"PLUGIN_ROOT": ""}}`: false, stdio + `"x", "url": "https://mcp.example"}`: false,
		remote + `"http://mcp.example"}`: false, remote + `"https://me@mcp.example"}`: false, remote + `"https://mcp.example#"}`: false,
		remote + `"https://mcp.example", "headers": {"A": "", "a": ""}}`: false, remote + `"https://mcp.example", "headers": {"A": "\n"}}`: false,
	} {
		p, err := plugin.Read(folder(t, named+"}", servers+`"mcpServers": {"tried": `+server+`, "sound": `+stdio+`"x"}}}`))
		require.NoError(t, err)
		assert.Equal(t, "sound", p.Servers[0].Name)
		assert.Equal(t, valid, len(p.Servers) == 2, server)
		assert.Equal(t, valid, len(p.Warnings) == 0, server)
		shown, err := json.Marshal(p)
		require.NoError(t, err)
		assert.NotContains(t, string(shown), "hidden")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(named+"}", servers+`"mcpServers": {"a": {"type": "stdio", "command": "./x", "cwd": "./"}, "b": {"type": "sse", "url": "https://mcp.example"}}}`)
	f.Fuzz(func(t *testing.T, pluginJSON, mcpJSON string) {
		if p, err := plugin.Read(folder(t, pluginJSON, mcpJSON)); err == nil {
			assert.Regexp(t, `^[a-z0-9]([a-z0-9.-]{0,62}[a-z0-9])?$`, p.Name)
		} else {
			assert.Equal(t, "plugin_invalid", fault.Code(err))
		}
	})
}
