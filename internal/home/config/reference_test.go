package config

import (
	"cmp"
	"reflect"
	"strings"
	"testing"

	"github.com/remit/remit/internal/dev/doctest"
)

// keys names each setting below a type, as yamlfile would read it.
func keys(typ reflect.Type, path string) (found []string) {
	if typ.Kind() == reflect.Map && typ.Elem() != reflect.TypeFor[text]() {
		return keys(typ.Elem(), path+".NAME")
	}
	if typ.Kind() != reflect.Struct {
		return []string{path[1:]}
	}
	if value, located := typ.FieldByName("Value"); located {
		return keys(value.Type, path)
	}
	for field := range typ.Fields() {
		if key, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); options == "inline" {
			found = append(found, keys(field.Type, path)...)
		} else {
			found = append(found, keys(field.Type, path+"."+cmp.Or(key, strings.ToLower(field.Name)))...)
		}
	}
	return found
}

func TestTheManualHasEveryKey(t *testing.T) {
	doctest.Agree(t, "docs/settings.md", keys(reflect.TypeFor[file](), ""), doctest.Names(t, "docs/settings.md", "Key"))
}
