package hosttool_test

import (
	"encoding/binary"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/secret"
)

func inUTF16(order binary.AppendByteOrder) func(string) string {
	return func(text string) string {
		var raw []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
			raw = order.AppendUint16(raw, unit)
		}
		return string(raw)
	}
}

func TestAFileWithAByteOrderMarkIsText(t *testing.T) {
	for name, encode := range map[string]func(string) string{
		"UTF-16LE": inUTF16(binary.LittleEndian), "UTF-16BE": inUTF16(binary.BigEndian), "UTF-8": func(text string) string { return "\uFEFF" + text },
	} {
		t.Run(name, func(t *testing.T) {
			b := fileBench(t)
			var err error
			b.secrets, err = secret.New(map[string]string{"KEY": "schlüssel-4711"})
			require.NoError(t, err)
			file := b.Output + "/set.ps1"
			b.put(file, encode("$pw = 'Größe🔑'\r\n$key = 'schlüssel-4711'\r\n"))
			assert.Equal(t, "1\t$pw = 'Größe🔑'\n2\t$key = '[secret:KEY]'", b.text(tool.ReadFile, args{"path": "set.ps1"}))
			assert.Equal(t, "/output/set.ps1:1:$pw = 'Größe🔑'", b.text(tool.Grep, args{"pattern": `^\$pw.*'$`, "path": "/output"}))

			b.text(tool.StrReplace, args{"path": "set.ps1", "old_str": "'Größe🔑'\n", "new_str": "$env:PW\n# geändert\n"})
			assert.Equal(t, encode("$pw = $env:PW\r\n# geändert\r\n$key = 'schlüssel-4711'\r\n"), b.get(file))
			b.text(tool.WriteFile, args{"path": "set.ps1", "content": "é"})
			assert.Equal(t, encode("é"), b.get(file))

			damaged := encode("abc") + "\xd8"
			b.put(file, damaged)
			b.call(tool.StrReplace, "file_binary", args{"path": "set.ps1", "old_str": "a", "new_str": "b"})
			assert.Equal(t, damaged, b.get(file))
		})
	}
}

func TestAnotherEncodingIsNamedAndNotGuessed(t *testing.T) {
	b := fileBench(t)
	const gbk = "// \xc3\xdc\xc2\xeb\nint pin = 1;\n"
	b.put(b.Output+"/a.c", gbk)
	grep := func(pattern string) string { return b.text(tool.Grep, args{"pattern": pattern, "path": "/output"}) }
	assert.Equal(t, "/output/a.c:2:int pin = 1;", grep("pin"))
	for _, pattern := range []string{"//", "密码"} {
		assert.Regexp(t, `not UTF-8: 1 file, such as /output/a.c.*iconv -f ENCODING -t UTF-8 "\$OUTPUT/a.c"`, grep(pattern))
	}
	assert.Contains(t, b.call(tool.StrReplace, "file_binary", args{"path": "a.c", "old_str": "pin", "new_str": "密码"}).Text, "iconv")
	assert.Equal(t, gbk, b.get(b.Output+"/a.c"))
}
