package client

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

func TestAServerTakesAndRefusesThePacksThatAHomeDoes(t *testing.T) {
	c, _ := relayed(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) })
	dir := filepath.Join(t.TempDir(), "sea")
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	const text = "---\nname: knots\ndescription: Ties knots.\n---\n"
	write("skills/knots/SKILL.md", text)
	write("skills/knots/node_modules/tie.js", "")
	require.NoError(t, os.Symlink("tie.js", filepath.Join(dir, "skills/knots/node_modules/tie")))
	installed, err := service.AddPack(t.Context(), c, dir, library.PackOptions{})
	require.NoError(t, err, "what is no part of a skill is not sent")

	write("pack.json", `{"schemaVersion":1,"name":"sea","version":"1","digest":"`+installed.Digest+`","skills":{"knots":"`+revisionOf(t, c, "knots")+`"}}`)
	opts := library.PackOptions{Version: "2", InstallOptions: library.InstallOptions{Force: true}}
	_, err = service.AddPack(t.Context(), c, dir, opts)
	require.NoError(t, err)
	write("skills/knots/SKILL.md", text+"Changed.\n")
	_, err = service.AddPack(t.Context(), c, dir, opts)
	assert.Equal(t, "pack_modified", fault.Code(err))
}

func revisionOf(t *testing.T, c *Client, name string) string {
	s, err := service.ShowSkill.Call(t.Context(), c, service.SkillRef{Skill: name})
	require.NoError(t, err)
	return s.Revision
}
