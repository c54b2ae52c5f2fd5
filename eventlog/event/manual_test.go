package event

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
)

// manual describes types as docs/format.md does, in the words of their comments.
type manual struct {
	comments map[string]string // by Type or Type.Field
	events   map[string]Type   // by Go name
}

func TestBaselineOfTheManualsEventTypes(t *testing.T) {
	m := manual{comments(t), map[string]Type{}}
	goTypes := map[Type]reflect.Type{}
	for kind, decode := range decoders {
		zero, err := decode([]byte("{}"))
		require.NoError(t, err)
		goTypes[kind] = reflect.TypeOf(zero)
		m.events[goTypes[kind].Name()] = kind
	}
	rows := map[bool][][]string{}
	for _, kind := range slices.Sorted(maps.Keys(goTypes)) {
		typ := goTypes[kind]
		rows[kind.Is(Control)] = append(rows[kind.Is(Control)], []string{m.words(typ, m.comments[typ.Name()]), cmp.Or(m.members(typ), "none")})
		require.True(t, strings.HasPrefix(m.comments[typ.Name()], typ.Name()+" "), typ.Name())
	}
	doctest.Table(t, "docs/format.md", "In the control session:", rows[true])
	doctest.Table(t, "docs/format.md", "In an agent's session:", rows[false])
}

func comments(t *testing.T) map[string]string {
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	all := map[string]string{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		require.NoError(t, err)
		var typ string
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.GenDecl:
				if spec, ok := n.Specs[0].(*ast.TypeSpec); ok {
					typ = spec.Name.Name
					all[typ] = n.Doc.Text()
				}
			case *ast.Field:
				if n.Tag != nil {
					all[typ+"."+n.Names[0].Name] = n.Doc.Text() + n.Comment.Text()
				}
			}
		}
	}
	return all
}

// words puts stored names in the place of a comment's Go names.
func (m manual) words(within reflect.Type, comment string) string {
	return regexp.MustCompile(`\b[A-Z]\w+|\bseq\b`).ReplaceAllStringFunc(strings.Join(strings.Fields(comment), " "), func(name string) string {
		field, _ := within.FieldByName(name)
		stored, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if stored = cmp.Or(stored, string(m.events[name]), map[string]string{"seq": "seq"}[name]); stored == "" {
			return name
		}
		return "`" + stored + "`"
	})
}

// explained are the types that the page describes once, beside the tables.
var explained = []string{"Time", "Head", "Usage", "Workspace"}

func (m manual) members(typ reflect.Type) string {
	var all []string
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := field.Type
		for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, inner.Kind()) {
			inner = inner.Elem()
		}
		switch {
		case name == "-":
		case inner == reflect.TypeFor[Author]():
			all = append(all, "‡")
		case field.Anonymous:
			all = append(all, m.members(inner))
		default:
			member := "`" + name + "`"
			if comment := m.words(typ, m.comments[typ.Name()+"."+field.Name]); comment != "" {
				member += " (" + regexp.MustCompile(`^`+member+` (is|are) |\.$`).ReplaceAllString(comment, "") + ")"
			}
			if inner.Kind() == reflect.Struct && !slices.Contains(explained, inner.Name()) {
				member += " {" + m.members(inner) + "}"
			}
			all = append(all, member)
		}
	}
	return strings.Join(all, ", ")
}
