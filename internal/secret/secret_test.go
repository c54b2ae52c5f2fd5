package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/remit/remit/internal/base/fault"
)

const (
	value = `t0k/en+"é"&x=y z~?>9f\k2`
	mark  = "[secret:TOKEN]"
)

func set(t require.TestingT, value string) Set {
	s, err := New(map[string]string{"TOKEN": value})
	require.NoError(t, err)
	return s
}

func wrap(text string, width int, ending string) string {
	var lines []string
	for ; len(text) > width; text = text[width:] {
		lines = append(lines, text[:width])
	}
	return strings.Join(append(lines, text), ending)
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func TestEverySpellingIsMasked(t *testing.T) {
	encoded := base64.RawStdEncoding.EncodeToString([]byte(value))
	for name, spelling := range map[string]string{
		"whole":              value,
		"folded":             wrap(value, 5, "\n"),
		"base64":             encoded,
		"base64 for URLs":    base64.RawURLEncoding.EncodeToString([]byte(value)),
		"base64 wrapped":     wrap(encoded, 7, "\r\n  "),
		"base64 in JSON":     inJSON(wrap(encoded, 7, "\n")),
		"base64 in a URL":    url.QueryEscape(encoded),
		"hex":                hex.EncodeToString([]byte(value)),
		"hex with spaces":    fmt.Sprintf("% X", value),
		"hex with colons":    wrap(hex.EncodeToString([]byte(value)), 2, ":"),
		"query":              url.QueryEscape(value),
		"path":               url.PathEscape(value),
		"query twice":        url.QueryEscape(url.QueryEscape(value)),
		"JSON":               inJSON(value),
		"JSON twice":         inJSON(inJSON(value)),
		"JSON in ASCII":      strings.NewReplacer("é", `\u00E9`, "/", `\/`).Replace(inJSON(value)),
		"quoted for a shell": strings.NewReplacer(`"`, `\"`, "&", `\&`, " ", `\ `, `\`, `\\`).Replace(value),
		"UTF-16":             wrap(value, 1, "\x00"),
	} {
		assert.Equal(t, "<"+mark+"> 100%", set(t, value).Mask("<"+spelling+"> 100%"), name)
	}
	assert.Equal(t, mark, set(t, "pass😀word").Mask(`pass\ud83d\ude00word`))
}

func TestBase64IsMaskedAtAnyAlignment(t *testing.T) {
	for _, before := range []string{"", "u", "u:", "us:", "user:"} {
		for _, after := range []string{"", "\n", "ab", "abc"} {
			masked := set(t, value).Mask(wrap(base64.StdEncoding.EncodeToString([]byte(before+value+after)), 16, "\n"))
			head, tail, found := strings.Cut(strings.NewReplacer("\n", "", "=", "").Replace(masked), mark)
			require.True(t, found, masked)
			// What is left is too short to hold a bit of the value.
			assert.LessOrEqual(t, len(head), 8*len(before)/6)
			assert.LessOrEqual(t, len(tail), (8*len(after)+5)/6)
		}
	}
}

func TestAnyValueIsMaskedInAnyEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[g-m]{4}[ -~é\n]{0,30}[g-m]{4}`).Draw(t, "value")
		for _, spelling := range []string{value, inJSON(value), url.QueryEscape(value), hex.EncodeToString([]byte(value))} {
			require.Equal(t, "("+mark+")", set(t, value).Mask("("+spelling+")"), spelling)
		}
	})
}

func TestTextWithNoValueIsUnchanged(t *testing.T) {
	text := strings.Repeat("t0k/en \\n %41 \xff\x00 line\r\n", 8000)
	assert.Equal(t, text, set(t, value).Mask(text))
	assert.Equal(t, value, Set{}.Mask(value))
}

func TestAValueSplitAcrossWritesIsMasked(t *testing.T) {
	s := set(t, value)
	// The values fall on every side of the places where held text is released.
	piece := wrap(hex.EncodeToString([]byte(value)), 9, "\n") + "." + value + ","
	text, want := strings.Repeat(piece, 2000), strings.Repeat(mark+"."+mark+",", 2000)
	var out bytes.Buffer
	m := s.masker(&out)
	for i := range len(text) {
		_, _ = m.Write([]byte{text[i]})
		if len(m.held) > 2*chunkBytes {
			t.Fatal("too much is held back")
		}
	}
	require.NoError(t, m.Close())
	assert.Equal(t, want, out.String())

	read, err := io.ReadAll(s.Reader(iotest.HalfReader(strings.NewReader(text))))
	require.NoError(t, err)
	assert.Equal(t, want, string(read))
}

// The log masks every field of every event, so a cost that grew with the values would be paid at each.
func TestMaskingCopiesNoValue(t *testing.T) {
	allocations := func(value string) float64 {
		s := set(t, value)
		return testing.AllocsPerRun(10, func() { s.Mask("a short text") })
	}
	assert.LessOrEqual(t, allocations(strings.Repeat("long", maxBytes/4)), allocations("little"))
}

func TestAValueOfWideSpacesMasksNothing(t *testing.T) {
	assert.Equal(t, "a plain text", Set{}.Hiding("KEY", "\u2003\u2003").Mask("a plain text"))
}

func TestOverlappingValuesAndTheLinesOfAKey(t *testing.T) {
	key := "-----BEGIN KEY-----\n" + strings.Repeat("Ab1", 10) + "\n" + strings.Repeat("Cd2", 10) + "\n-----END KEY-----\n"
	s, err := New(map[string]string{"A": "first-shared", "B": "shared-second", "KEY": key})
	require.NoError(t, err)
	assert.Equal(t, "[secret:A]!", s.Mask("first-shared-second!"))
	assert.Equal(t, "[secret:KEY]\n", s.Mask(key))
	assert.Equal(t, "2\t[secret:KEY]\n", s.Mask("2\t"+strings.Repeat("Ab1", 10)+"\n"))
}

func TestASetNeverShowsAValue(t *testing.T) {
	s := set(t, "plain-value")
	holder := struct {
		Open   Set
		closed Set
	}{s, s}
	var shown bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		fmt.Fprintf(&shown, verb+verb+verb, s, holder, &holder)
	}
	require.NoError(t, json.NewEncoder(&shown).Encode(holder))
	slog.New(slog.NewTextHandler(&shown, nil)).Info("request", "secrets", holder)
	assert.NotContains(t, shown.String(), "plain-value")
	assert.Contains(t, shown.String(), `{"Open":["TOKEN"]}`)
}

func TestBadSecretsAreRefusedWithoutBeingQuoted(t *testing.T) {
	for name, value := range map[string]string{
		"A": "hush", "B": "h u s h : +", "C": "hush-hush\x00", "D": strings.Repeat("hush", 9000), "hush-hush": "long enough",
		"E": "\u2003\u2003", "F": "\u2003hush", "PATH": "hush-hush", "LD_PRELOAD": "hush-hush",
	} {
		_, err := New(map[string]string{name: value})
		require.Equal(t, "secret_invalid", fault.Code(err), name)
		assert.NotContains(t, fault.From(err).Text(), "hush")
	}
	for name, code := range map[string]string{"TOKEN=hush-hush": "secret_invalid", "ghp_hush": "secret_unset", "UNSET": "secret_unset"} {
		_, err := FromEnvironment([]string{name}, func(string) string { return "" })
		require.Equal(t, code, fault.Code(err))
		assert.NotContains(t, fault.From(err).Text(), "hush")
	}
}

func TestTemplates(t *testing.T) {
	s := set(t, "plain-value")
	headers := Templates{"Authorization": "Bearer ${TOKEN}", "X-Cost": "$5", "X-Api-Key": "written-out"}
	filled, err := s.Fill(headers, "the server")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"Authorization": "Bearer plain-value", "X-Cost": "$5", "X-Api-Key": "written-out"}, filled)
	assert.Equal(t, "[secret:X-Api-Key]", s.HidingLiterals(headers).Mask("written-out"))
	assert.Equal(t, []string{"TOKEN"}, s.HidingLiterals(headers).Names())

	_, err = s.Fill(Templates{"A": "${ONE}:${TOKEN}", "B": "${TWO}"}, "the server")
	assert.Equal(t, "secret_required", fault.Code(err))
	assert.Contains(t, fault.From(err).Hint, "--secret ONE --secret TWO")
}

func TestSavedFilesAreMasked(t *testing.T) {
	const value = "plain/value"
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside")
	require.NoError(t, os.WriteFile(outside, []byte(value), 0o644))
	require.NoError(t, os.MkdirAll(dir+"/closed/plain", 0o755))
	require.NoError(t, os.WriteFile(dir+"/closed/plain/value.txt", []byte("named"), 0o644))
	require.NoError(t, os.WriteFile(dir+"/closed/unreadable", []byte("a "+value), 0o000))
	require.NoError(t, os.WriteFile(dir+"/run.sh", []byte("\x00\xff"+value), 0o755))
	require.NoError(t, os.Link(outside, dir+"/hard"))
	require.NoError(t, os.Symlink(outside, dir+"/soft"))
	require.NoError(t, os.Symlink(value, dir+"/telling"))
	require.NoError(t, os.Chmod(dir+"/closed", 0o000))

	_, err := set(t, value).MaskFiles(dir, func(string) bool { return true })
	require.NoError(t, err)

	for path, want := range map[string]string{
		dir + "/closed/plain/closed_" + mark + ".txt": "named", dir + "/closed/unreadable": "a " + mark,
		dir + "/run.sh": "\x00\xff" + mark, dir + "/hard": mark, outside: value,
	} {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(content))
	}
	target, _ := os.Readlink(dir + "/telling")
	assert.Equal(t, mark, target)
	info, err := os.Stat(dir + "/run.sh")
	require.NoError(t, err)
	assert.NotZero(t, info.Mode()&0o100)
}

func BenchmarkMask(b *testing.B) {
	for name, line := range map[string]string{"plain": "an ordinary line of a build's output, 42 ms\n", "escaped": `{"path":"a%20b","text":"one\ntwo"}` + "\n"} {
		b.Run(name, func(b *testing.B) {
			text, w := bytes.Repeat([]byte(line), 1<<15), set(b, value).Writer(io.Discard)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, _ = w.Write(text)
			}
		})
	}
}
