package presets_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/presets"
)

func skills(t *testing.T) []skill.Document {
	t.Helper()
	entries, err := fs.ReadDir(presets.Skills(), ".")
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	var docs []skill.Document
	for _, entry := range entries {
		folder, err := fs.Sub(presets.Skills(), entry.Name())
		require.NoError(t, err)
		b, err := skill.ReadBundleFS(folder)
		require.NoError(t, err)
		doc, err := skill.Load(b, entry.Name())
		require.NoError(t, err, entry.Name())
		docs = append(docs, doc)
	}
	return docs
}

func TestSkillsLoadWithNoDiagnostic(t *testing.T) {
	for _, doc := range skills(t) {
		assert.Empty(t, doc.Diagnostics, doc.Name)
	}
}

func TestNothingButACatalogNamesASkill(t *testing.T) {
	texts := map[string]string{"the root's prompt": presets.RootPrompt(), "the workers' prompt": presets.WorkerPrompt()}
	entries, err := fs.ReadDir(presets.Agents(), ".")
	require.NoError(t, err)
	for _, entry := range entries {
		data, err := fs.ReadFile(presets.Agents(), entry.Name())
		require.NoError(t, err)
		var agent struct {
			Description, Prompt string
			Skills              []string
			Reviews             bool `yaml:"reviews_findings"`
		}
		require.NoError(t, yamlfile.Decode(entry.Name(), data, &agent))
		texts[entry.Name()] = agent.Description + agent.Prompt
	}
	docs := skills(t)
	for _, doc := range docs {
		texts[doc.Name] = doc.Description + doc.Body
	}
	for where, text := range texts {
		require.NotEmpty(t, text, where)
		for _, doc := range docs {
			assert.NotContains(t, text, doc.Name, where)
		}
	}
}
