// Package doctest is for tests. It holds the product to what users rely on: the
// recorded baselines, and the tables of the manual.
package doctest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Path is the place of a file that is named from the root of the repository.
func Path(t testing.TB, name string) string {
	dir, err := os.Getwd()
	require.NoError(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, name)
		}
		require.NotEqual(t, dir, filepath.Dir(dir), "the test runs outside the module")
		dir = filepath.Dir(dir)
	}
}

// Read returns the text of a file of the repository.
func Read(t testing.TB, name string) string {
	text, err := os.ReadFile(Path(t, name))
	require.NoError(t, err)
	return string(text)
}

// Baseline compares today's text with the recorded one, or with RECORD set records it.
func Baseline(t testing.TB, name, today string) {
	if os.Getenv("RECORD") != "" {
		require.NoError(t, os.WriteFile(Path(t, name), []byte(today), 0o644))
	}
	if recorded := Read(t, name); recorded != today {
		assert.Equal(t, strings.Split(recorded, "\n"), strings.Split(today, "\n"), `%s differs. If the change breaks no promise, run "./task baselines".`, name)
	}
}

// Table is Baseline for the rows of the table that follows a text of a page. The table's header stays.
func Table(t testing.TB, page, after string, rows [][]string) {
	text := Read(t, page)
	found := regexp.MustCompile(regexp.QuoteMeta(after) + `(?s:.*?)\n\|-.*\n((?:\|.*\n)*)`).FindStringSubmatchIndex(text)
	require.NotNil(t, found, "%s has no table after %q", page, after)
	var table strings.Builder
	for _, cells := range rows {
		table.WriteString("| " + strings.Join(cells, " | ") + " |\n")
	}
	Baseline(t, page, text[:found[2]]+table.String()+text[found[3]:])
}

// Pages names every page of the manual.
func Pages(t testing.TB) []string {
	pages, err := filepath.Glob(Path(t, "docs/*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for i, page := range pages {
		pages[i] = "docs/" + filepath.Base(page)
	}
	return append(pages, "README.md", "CONTRIBUTING.md")
}

// Rows returns the cells of each table of a page whose first column has that title.
func Rows(t testing.TB, page, title string) (rows [][]string) {
	var header []string
	for line := range strings.Lines(Read(t, page)) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		switch {
		case !strings.HasPrefix(line, "|"):
			header = nil
		case header == nil:
			header = cells
		case header[0] == title && !strings.HasPrefix(line, "|-"):
			rows = append(rows, cells)
		}
	}
	return rows
}

var span = regexp.MustCompile("`([^`]+)`")

// Names returns what those tables list in backquotes in their first column.
func Names(t testing.TB, page, title string) (names []string) {
	for _, row := range Rows(t, page, title) {
		for _, name := range span.FindAllStringSubmatch(row[0], -1) {
			names = append(names, name[1])
		}
	}
	return names
}

// Agree fails for each name that only the code, or only the manual, has.
func Agree(t testing.TB, where string, code, manual []string) {
	only := func(these, those []string) []string {
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(these))), func(name string) bool { return slices.Contains(those, name) })
	}
	require.NotEmpty(t, code)
	assert.Empty(t, only(code, manual), "the code has these, and %s does not", where)
	assert.Empty(t, only(manual, code), "%s has these, and the code does not", where)
}
