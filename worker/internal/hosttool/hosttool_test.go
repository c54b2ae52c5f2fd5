package hosttool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/worker/internal/hosttool"
)

type args map[string]any

// bench is a worker's tools over folders of the test's own.
type bench struct {
	sandbox.Mounts
	t        *testing.T
	root     string
	box      *sandbox.Sandbox
	stored   map[string][]byte
	storeErr error
	secrets  secret.Set
}

func newBench(t *testing.T, kind sandbox.Kind, limits sandbox.Limits) *bench {
	t.Helper()
	box, err := sandbox.New(t.Context(), string(kind), limits)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	require.NoError(t, err)
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	b := &bench{t: t, root: root, box: box, stored: map[string][]byte{}, Mounts: sandbox.Mounts{
		Workspace: root + "/project", Output: root + "/home/out", Skills: root + "/home/loaded",
		Delegations: root + "/home/done", Scratch: root + "/home/scratch", Hidden: []string{root + "/home"},
	}}
	for _, dir := range []string{b.Workspace, b.Output, b.Skills, b.Delegations, b.Scratch} {
		require.NoError(t, os.MkdirAll(dir, 0o755))
	}
	return b
}

// fileBench needs no sandbox, which the file tools do not use.
func fileBench(t *testing.T) *bench {
	t.Helper()
	return newBench(t, sandbox.None, sandbox.Limits{})
}

func (b *bench) store(ctx context.Context, content []byte) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	digest := fmt.Sprint("object-", len(b.stored))
	b.stored[digest] = content
	return digest, b.storeErr
}

func (b *bench) try(ctx context.Context, name string, a args) (tool.Result, error) {
	encoded, err := json.Marshal(a)
	if err != nil {
		return tool.Result{}, err
	}
	for _, candidate := range (hosttool.Host{Sandbox: b.box, Mounts: b.Mounts, Store: b.store, Secrets: b.secrets}).Tools() {
		if candidate.Name == name {
			return candidate.Run(ctx, tool.Call{Arguments: string(encoded)})
		}
	}
	return tool.Result{}, fmt.Errorf("no tool is called %s", name)
}

// call holds every result to the promises that all of them make.
func (b *bench) call(name, code string, a args) tool.Result {
	b.t.Helper()
	result, err := b.try(b.t.Context(), name, a)
	require.NoError(b.t, err)
	require.Equal(b.t, code, result.Code, "%s %.200v: %s", name, a, result.Text)
	assert.Contains(b.t, result.Text, code)
	assert.NotEmpty(b.t, result.Text)
	assert.True(b.t, utf8.ValidString(result.Text))
	assert.Less(b.t, utf8.RuneCountInString(result.Text), 30_500)
	if name != tool.Exec {
		assert.NotContains(b.t, result.Text, b.root)
	}
	return result
}

func (b *bench) text(name string, a args) string {
	b.t.Helper()
	return b.call(name, "", a).Text
}

func (b *bench) put(path, content string) {
	b.t.Helper()
	require.NoError(b.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(b.t, os.WriteFile(path, []byte(content), 0o644))
}

func (b *bench) get(path string) string {
	b.t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(b.t, err)
	return string(content)
}

func TestToolsMatchTheirSchemas(t *testing.T) {
	b := fileBench(t)
	tools, schemas := hosttool.Host{Sandbox: b.box, Mounts: b.Mounts}.Tools(), tool.HostSchemas()
	require.Len(t, tools, len(schemas))
	for i, schema := range schemas {
		assert.Equal(t, schema.Name, tools[i].Name)
		acts := schema.Name == tool.Exec || schema.Name == tool.WriteFile || schema.Name == tool.StrReplace
		assert.Equal(t, acts, tools[i].Effect == tool.Irreversible, schema.Name)

		var parameters struct {
			Properties map[string]any
			Required   []string
		}
		require.NoError(t, json.Unmarshal(schema.Parameters, &parameters))
		for property := range parameters.Properties {
			if property != "content" { // which may be any JSON
				assert.Contains(t, b.call(schema.Name, "tool_arguments_invalid", args{property: []int{}}).Text, `argument "`+property+`" must be`)
			}
		}
		for _, omitted := range parameters.Required {
			a := args{}
			for _, property := range parameters.Required {
				a[property] = "x"
			}
			delete(a, omitted)
			assert.Contains(t, b.call(schema.Name, "tool_arguments_invalid", a).Text, `"`+omitted+`" is required`)
		}
	}
}

func TestNothingStartsOnceCancelled(t *testing.T) {
	b := fileBench(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, schema := range tool.HostSchemas() {
		_, err := b.try(ctx, schema.Name, args{"command": ": > f", "path": "f", "content": "", "pattern": "x"})
		assert.ErrorIs(t, err, context.Canceled, schema.Name)
	}
	assert.NoFileExists(t, b.Output+"/f")
}
