package web

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// The only forms of import and export that the modules use.
var (
	importLine = regexp.MustCompile(`(?m)^import (\{[\w, ]+\}) from "([^"]+)";$`)
	exportLine = regexp.MustCompile(`(?m)^export ((?:const|class|function|async function) (\w+))`)
	otherForm  = regexp.MustCompile(`(?mi)^(import|export)\b.*|</script|<!--`)
)

// linker joins modules into one script; a page opened from a file can import nothing.
// Each module becomes a function that has run before any module that imports it.
type linker struct {
	files  map[string]asset
	done   map[string]bool // false while a module's imports are being added
	script strings.Builder
}

func link(files map[string]asset, entry string) (string, error) {
	l := &linker{files: files, done: map[string]bool{}}
	l.script.WriteString("const modules = {};\n")
	err := l.add(entry)
	return l.script.String(), err
}

func (l *linker) add(name string) error {
	if done, begun := l.done[name]; done {
		return nil
	} else if begun {
		return fmt.Errorf("%s is in a cycle of imports", name)
	}
	file, ok := l.files[name]
	if !ok {
		return fmt.Errorf("there is no module %s", name)
	}
	l.done[name] = false
	source := string(file.content)
	for _, found := range importLine.FindAllStringSubmatch(source, -1) {
		imported := path.Join(path.Dir(name), found[2])
		if err := l.add(imported); err != nil {
			return err
		}
		source = strings.Replace(source, found[0], fmt.Sprintf("const %s = modules[%q];", found[1], imported), 1)
	}
	var exported []string
	for _, found := range exportLine.FindAllStringSubmatch(source, -1) {
		exported = append(exported, found[2])
	}
	source = exportLine.ReplaceAllString(source, "$1")
	if text := otherForm.FindString(source); text != "" {
		return fmt.Errorf("%s has %q, which cannot be joined with other modules", name, text)
	}
	fmt.Fprintf(&l.script, "modules[%q] = (() => {\n%s\nreturn { %s };\n})();\n", name, source, strings.Join(exported, ", "))
	l.done[name] = true
	return nil
}
