package promise_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/promise"
)

const module = "github.com/remit/remit"

// TestBaselineOfTheGoAPI lists what another module can use, a line for each name.
// An internal type that an exported one leads to is a part of that.
func TestBaselineOfTheGoAPI(t *testing.T) {
	public := slices.DeleteFunc(goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./..."),
		func(path string) bool { return strings.Contains(path, "/internal/") })
	args := []string{"-export", "-f", "{{.ImportPath}}={{.Export}}"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race") // which is compiled already
	}
	compiled := map[string]string{}
	for _, line := range goList(t, append(args, public...)...) {
		path, file, _ := strings.Cut(line, "=")
		compiled[path] = file
	}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	s := surface{seen: map[types.Object]bool{}}
	for _, path := range public {
		pkg, err := from.Import(path)
		require.NoError(t, err)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				s.add(pkg.Scope().Lookup(name))
			}
		}
	}
	slices.Sort(s.lines)
	promise.Baseline(t, "fixtures/baselines/go-api.txt", strings.Join(s.lines, "\n")+"\n")
}

func goList(t *testing.T, args ...string) []string {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = promise.Path(t, "."), t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	return strings.Fields(string(out))
}

type surface struct {
	seen  map[types.Object]bool
	lines []string
}

func short(pkg *types.Package) string {
	return strings.TrimPrefix(strings.Replace(pkg.Path(), module+"/", "", 1), "github.com/remit/")
}

func (s *surface) add(o types.Object) {
	if s.seen[o] || o.Pkg() == nil || !strings.HasPrefix(o.Pkg().Path(), module) {
		return
	}
	s.seen[o] = true
	line := func(format string, args ...any) {
		s.lines = append(s.lines, strings.TrimSpace(short(o.Pkg())+"."+o.Name()+fmt.Sprintf(format, args...)))
	}
	switch o := o.(type) {
	case *types.Const:
		line(" const %s = %s", s.spell(o.Type()), o.Val())
	case *types.Var:
		line(" var %s", s.spell(o.Type()))
	case *types.Func:
		line(" %s", s.spell(o.Type()))
	case *types.TypeName:
		if o.IsAlias() {
			line(" = %s", s.spell(types.Unalias(o.Type())))
			return
		}
		if record, ok := o.Type().Underlying().(*types.Struct); ok {
			line(" struct")
			for i := range record.NumFields() {
				if f := record.Field(i); f.Exported() || f.Embedded() {
					line(".%s field %s %s", f.Name(), s.spell(f.Type()), record.Tag(i))
				}
			}
		} else {
			line(" type %s", s.spell(o.Type().Underlying()))
		}
		for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
			if m.Obj().Exported() {
				line(".%s %s", m.Obj().Name(), s.spell(m.Type()))
			}
		}
	}
}

// spell names a type, and adds those of ours that it leads to.
func (s *surface) spell(typ types.Type) string {
	switch typ := typ.(type) {
	case interface{ Obj() *types.TypeName }:
		if _, parameter := typ.(*types.TypeParam); !parameter {
			s.add(typ.Obj())
		}
	case interface{ Elem() types.Type }:
		s.spell(typ.Elem())
	case *types.Signature:
		list := func(tuple *types.Tuple) string { // without the names, which are no promise
			var all []string
			for v := range tuple.Variables() {
				all = append(all, s.spell(v.Type()))
			}
			return strings.Join(all, ", ")
		}
		parameters := list(typ.Params())
		if typ.Variadic() {
			parameters += "..."
		}
		return strings.TrimSpace("func(" + parameters + ") " + list(typ.Results()))
	}
	return types.TypeString(typ, short)
}
