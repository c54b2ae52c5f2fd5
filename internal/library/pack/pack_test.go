package pack_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/pack"
	"github.com/remit/remit/internal/skill"
)

func encoded(name string) string {
	return string(pack.Manifest{Name: "sea", Version: "1"}.Seal(map[string]string{name: strings.Repeat("a", 64)}).Alone()[0].Content)
}

func TestParse(t *testing.T) {
	m, err := pack.Parse([]byte("\uFEFF" + encoded("knots")))
	require.NoError(t, err)
	assert.Equal(t, encoded("knots"), string(m.Alone()[0].Content))

	for text, code := range map[string]string{
		encoded("../knots"): "pack_invalid",
		strings.Replace(encoded("knots"), "knots", "tides", 1): "pack_invalid",
		"{":                    "pack_invalid",
		`{"schemaVersion": 2}`: "format_too_new",
	} {
		_, err := pack.Parse([]byte(text))
		assert.Equal(t, code, fault.Code(err), text)
	}
	for _, m := range []pack.Manifest{{Name: "../sea", Version: "1"}, {Name: "sea"}, {Name: "sea", Version: "1/../2"}} {
		assert.Equal(t, "pack_invalid", fault.Code(m.Check()), m)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(encoded("knots")))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, _ := pack.Parse(data)
		for name := range m.Skills {
			assert.True(t, skill.ValidName(name))
			assert.Equal(t, m.Seal(m.Skills).Digest, m.Digest)
		}
	})
}
