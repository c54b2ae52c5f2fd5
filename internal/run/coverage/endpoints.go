package coverage

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/openapi"
	"github.com/remit/remit/internal/run/finding"
)

// Endpoint is a method and a path.
type Endpoint struct {
	Operation string `json:"operation"` // as "GET /users/{id}"
	Host      string `json:"host,omitempty"`
	Requests  int    `json:"requests"`
	// Described is set if an OpenAPI description has it.
	Described bool `json:"described,omitempty"`
}

type request struct{ method, host, path string }

func (f *Fold) request(at spot, d event.HTTPRequest) {
	if address, err := url.Parse(d.URL); err == nil && d.Refused == nil {
		if f.requests[request{d.Method, address.Host, address.Path}]++; openapi.Named(address.Path) {
			f.describing[at] = true
		}
	}
}

var parameter = regexp.MustCompile(`\\\{[^/]*?\\\}`)

func (f *Fold) endpoints(operations []string) []Endpoint {
	for _, digest := range f.described {
		body, _ := f.fetch(digest) // an export may be without it
		operations = append(slices.Clip(operations), openapi.Operations(body)...)
	}
	// The longest path that fits is meant, and of those the one with the fewest parameters.
	operations = slices.Compact(slices.SortedFunc(slices.Values(operations), func(a, b string) int {
		return cmp.Or(strings.Count(b, "/")-strings.Count(a, "/"), strings.Count(a, "{")-strings.Count(b, "{"), strings.Compare(a, b))
	}))
	patterns := make([]*regexp.Regexp, len(operations))
	for i, operation := range operations {
		patterns[i] = regexp.MustCompile("^" + parameter.ReplaceAllString(regexp.QuoteMeta(strings.TrimSuffix(operation, "/")), "[^/]+") + "/?$")
	}
	counts, requested := map[Endpoint]int{}, map[string]bool{}
	for r, n := range f.requests {
		e := Endpoint{Operation: r.method + " " + finding.Template(r.path), Host: r.host}
		if i := slices.IndexFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(r.method + " " + r.path) }); i >= 0 {
			e.Operation, e.Described, requested[operations[i]] = operations[i], true, true
		}
		counts[e] += n
	}
	for _, operation := range operations {
		if len(f.requests) > 0 && !requested[operation] {
			counts[Endpoint{Operation: operation, Described: true}] = 0
		}
	}
	all := slices.SortedFunc(maps.Keys(counts), func(a, b Endpoint) int {
		_, pathA, _ := strings.Cut(a.Operation, " ")
		_, pathB, _ := strings.Cut(b.Operation, " ")
		return cmp.Or(strings.Compare(pathA, pathB), strings.Compare(a.Operation, b.Operation), strings.Compare(a.Host, b.Host))
	})
	for i, e := range all {
		all[i].Requests = counts[e]
	}
	return all
}

// Described counts the operations of a description, and lists those that were never requested.
func (c Coverage) Described() (total int, missed []string) {
	seen := map[string]bool{}
	for _, e := range c.Endpoints {
		if e.Described {
			seen[e.Operation] = true
		}
		if e.Requests == 0 {
			missed = append(missed, e.Operation)
		}
	}
	return len(seen), missed
}
