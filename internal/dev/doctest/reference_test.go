package doctest_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
)

// product parses the Go files that go into the command, for every system.
func product(t *testing.T) (files []*ast.File) {
	apart := []string{"bench", "examples", "tools", "testdata", "dev", "modeltest", ".git", ".cache"}
	require.NoError(t, fs.WalkDir(os.DirFS(doctest.Path(t, ".")), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && slices.Contains(apart, d.Name()):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			file, err := parser.ParseFile(token.NewFileSet(), doctest.Path(t, name), nil, parser.SkipObjectResolution)
			files = append(files, file)
			return err
		}
		return nil
	}))
	return files
}

// lastName is the name that an expression ends with, such as New of fault.New.
func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}

// source finds the strings that the product's code gives to a name.
type source struct {
	files     []*ast.File
	constants map[string]string // by package and name
}

func newSource(t *testing.T) source {
	s := source{product(t), map[string]string{}}
	for _, file := range s.files {
		for n := range ast.Preorder(file) {
			if spec, ok := n.(*ast.ValueSpec); ok {
				for i, value := range spec.Values {
					s.constants[file.Name.Name+"."+spec.Names[i].Name] = s.text(file, value)
				}
			}
		}
	}
	return s
}

// text is the value of a literal or a constant. One that the code goes on to extend ends in *.
func (s source) text(file *ast.File, e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		return text
	case *ast.Ident:
		return s.constants[file.Name.Name+"."+e.Name]
	case *ast.SelectorExpr:
		return s.constants[lastName(e.X)+"."+e.Sel.Name]
	case *ast.BinaryExpr:
		return s.text(file, e.X) + "*"
	}
	return ""
}

// given returns the strings of that shape that go to a variable, a field or a parameter with such a name.
func (s source) given(name, shape string) (found []string) {
	isName, hasShape := regexp.MustCompile(name).MatchString, regexp.MustCompile(shape).MatchString
	parameters := map[string][]string{}
	for _, file := range s.files {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				var names []string
				for _, field := range f.Type.Params.List {
					for _, name := range field.Names {
						names = append(names, name.Name)
					}
				}
				if slices.ContainsFunc(names, isName) {
					parameters[file.Name.Name+"."+f.Name.Name] = names
				}
			}
		}
	}
	for _, file := range s.files {
		give := func(to string, value ast.Expr) {
			values := []ast.Expr{value}
			if list, ok := value.(*ast.CompositeLit); ok {
				values = list.Elts
			}
			for _, value := range values {
				if text := s.text(file, value); isName(to) && hasShape(text) {
					found = append(found, text)
				}
			}
		}
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.ValueSpec:
				for i, value := range n.Values {
					give(n.Names[i].Name, value)
				}
			case *ast.AssignStmt:
				for i, value := range n.Rhs {
					give(lastName(n.Lhs[i]), value)
				}
			case *ast.KeyValueExpr:
				if field, ok := n.Key.(*ast.Ident); ok {
					give(field.Name, n.Value)
				}
			case *ast.CallExpr:
				names := parameters[file.Name.Name+"."+lastName(n.Fun)]
				if selector, ok := n.Fun.(*ast.SelectorExpr); ok && names == nil {
					names = parameters[lastName(selector.X)+"."+selector.Sel.Name]
				}
				for i, value := range n.Args {
					if give(lastName(n.Fun)+"()", value); i < len(names) {
						give(names[i], value)
					}
				}
			}
		}
	}
	return found
}

func TestTheManualHasEveryErrorCode(t *testing.T) {
	t.Parallel()
	var listed []string
	for _, page := range doctest.Pages(t) {
		codes := doctest.Names(t, page, "Code")
		if listed = append(listed, codes...); len(codes) > 0 && page != "docs/errors.md" {
			assert.Contains(t, doctest.Read(t, "docs/errors.md"), "]("+path.Base(page), "the reference leads to each page that lists codes")
		}
	}
	codes := newSource(t).given(`^[cC]ode([A-Z]\w*)?$`, `^[a-z][a-z_]+\*?$`)
	if i := slices.Index(codes, "skill_dependency_*"); i >= 0 {
		codes = slices.Replace(codes, i, i+1, "skill_dependency_"+event.Unavailable, "skill_dependency_"+event.Blocked)
	}
	doctest.Agree(t, "a table of codes", codes, listed)
}

func TestTheManualHasEveryEnvironmentVariable(t *testing.T) {
	t.Parallel()
	read := newSource(t).given(`^([gG]etenv\(\)|LookupEnv\(\)|first\(\)|\w*Settings?|setting)$`, `^[A-Z][A-Z_]+\*?$`)
	doctest.Agree(t, "docs/settings.md", read, doctest.Names(t, "docs/settings.md", "Variable"))
}
