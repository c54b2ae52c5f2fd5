package doctest_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
)

const module = "github.com/remit/remit"

// shown are the functions and methods that the manual has besides those of the root package.
var shown = []string{"audit.WithArchive", "audit.Verify", "Verification.Pin", "Damages.Err"}

// TestBaselineOfTheGoAPI lists what the manual shows a Go program, a line for each name: the
// root package, the event types, verifying an export, and the fields that those lead to.
func TestBaselineOfTheGoAPI(t *testing.T) {
	public := []string{module, module + "/eventlog/event", module + "/audit"}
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
			o := pkg.Scope().Lookup(name)
			isEvent := pkg.Name() == "event" && types.NewMethodSet(o.Type()).Lookup(pkg, "Type") != nil
			if o.Exported() && (path == module || isEvent || slices.Contains(shown, pkg.Name()+"."+name)) {
				s.add(o)
			}
		}
	}
	slices.Sort(s.lines)
	doctest.Baseline(t, "fixtures/baselines/go-api.txt", strings.Join(s.lines, "\n")+"\n")
}

func goList(t *testing.T, args ...string) []string {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = doctest.Path(t, "."), t.Output()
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
					line(".%s field %s %s", f.Name(), s.spell(f.Type()), reflect.StructTag(record.Tag(i)).Get("json"))
				}
			}
		} else {
			line(" type %s", s.spell(o.Type().Underlying()))
		}
		for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
			if name := m.Obj().Name(); m.Obj().Exported() && (o.Pkg().Path() == module || name == "Type" || slices.Contains(shown, o.Name()+"."+name)) {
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
