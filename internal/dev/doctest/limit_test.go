package doctest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// The cases stand beside the code that they test, so they are read from the source.
func TestEachLimitHasACase(t *testing.T) {
	var names []string
	root := Path(t, ".")
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && (entry.Name()[0] == '.' || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if found, _ := filepath.Match("limits*_test.go", filepath.Base(path)); found {
			names = append(names, casesIn(t, path)...)
		}
		return err
	}))
	Agree(t, limitsPage, names, slices.Collect(maps.Keys(limitRows(t))))
}

// casesIn returns the keys of each promise.Limits{…}.Test.
func casesIn(t *testing.T, path string) (names []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		method, _ := node.(*ast.SelectorExpr)
		if method == nil || method.Sel.Name != "Test" {
			continue
		}
		if cases, ok := method.X.(*ast.CompositeLit); ok {
			for _, one := range cases.Elts {
				name, err := strconv.Unquote(one.(*ast.KeyValueExpr).Key.(*ast.BasicLit).Value)
				require.NoError(t, err)
				names = append(names, name)
			}
		}
	}
	return names
}
