// Package openapi lists the operations of an OpenAPI or Swagger description.
package openapi

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/textfile"
)

// Named reports whether a file's or a URL's path is one that a description usually has.
func Named(path string) bool {
	if path = strings.ToLower(path); !strings.Contains(path, "api") && !strings.Contains(path, "swagger") {
		return false
	}
	return usual.MatchString(path)
}

var (
	usual  = regexp.MustCompile(`(openapi|swagger|api-docs)[^.]*(\.[\w.]*(json|ya?ml))?$`)
	origin = regexp.MustCompile(`^([^/]*//[^/]*|\{[^/]*\})`)
)

// Operations returns each as "GET /base/users/{id}", or none for what is no description.
func Operations(content []byte) (all []string) {
	var d struct {
		Paths    map[string]any
		BasePath string `yaml:"basePath"`
		Servers  []struct{ URL string }
	}
	text, _ := textfile.Decode(content)
	if json.Unmarshal([]byte(text), &d) != nil && yaml.Unmarshal([]byte(text), &d) != nil {
		return nil
	}
	if len(d.Servers) > 0 {
		d.BasePath = cmp.Or(d.BasePath, origin.ReplaceAllString(d.Servers[0].URL, ""))
	}
	for path, item := range d.Paths {
		methods, _ := item.(map[string]any)
		for method := range strings.FieldsSeq("get put post delete options head patch trace") {
			if _, has := methods[method]; has && strings.HasPrefix(path, "/") {
				all = append(all, strings.ToUpper(method)+" "+strings.TrimRight(d.BasePath, "/")+path)
			}
		}
	}
	slices.Sort(all)
	return all
}
