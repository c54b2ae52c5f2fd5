package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/model"
)

// object is a part of the description, which is only ever written.
type object = map[string]any

// describing is the route that describes all of them, itself included.
func describing(routes *[]route) route {
	document := sync.OnceValue(func() json.RawMessage { return describe(*routes) })
	return get("/openapi.json", "describeAPI", "This description", func(*call) (json.RawMessage, error) { return document(), nil })
}

func describe(routes []route) json.RawMessage {
	d := description{schemas: jsonschema.Definitions{}, named: map[string]reflect.Type{}}
	paths := map[string]object{}
	for _, r := range routes {
		path := strings.ReplaceAll(r.path, "...}", "}")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(r.method)] = d.operation(r)
	}
	document := event.Marshal(object{
		"openapi": "3.1.0",
		"info": object{
			"title": "Remit", "version": app.Release(), "license": object{"name": "MIT", "identifier": "MIT"},
			"description": "A run's {id} may be a unique prefix of it, or \"last\". x-role is the least role that an operation needs. Later releases may add members to any answer.",
		},
		"servers": []object{{"url": prefix}}, "security": []object{{"token": []string{}}}, "paths": paths,
		"components": object{"schemas": d.schemas, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	})
	return bytes.ReplaceAll(document, []byte(`"#/$defs/`), []byte(`"#/components/schemas/`))
}

type description struct {
	schemas jsonschema.Definitions
	named   map[string]reflect.Type
}

var pathParam = regexp.MustCompile(`\{(\w+)`)

func (d description) operation(r route) object {
	params := []object{}
	for _, match := range pathParam.FindAllStringSubmatch(r.path, -1) {
		params = append(params, object{"name": match[1], "in": "path", "required": true, "schema": object{"type": "string"}})
	}
	for _, p := range r.params {
		params = append(params, object{"name": p.name, "in": p.in, "description": p.description, "schema": object{"type": p.kind}})
	}
	failed := d.content(reflect.TypeFor[failure](), "")
	responses := object{
		"4XX": object{"description": "The request is refused.", "content": failed},
		"5XX": object{"description": "The server cannot do the work.", "content": failed},
	}
	for _, status := range r.statuses {
		responses[strconv.Itoa(status)] = object{"description": "Done.", "content": d.content(r.out, r.outMedia)}
	}
	op := object{"operationId": r.name, "summary": r.summary, "x-role": r.role, "parameters": params, "responses": responses}
	if r.in != nil || r.inMedia != "" {
		op["requestBody"] = object{"content": d.content(r.in, r.inMedia)}
	}
	return op
}

func (d description) content(t reflect.Type, media string) object {
	switch t {
	case nil:
		each := object{}
		for one := range strings.FieldsSeq(media) {
			each[one] = object{}
		}
		if each["application/json"] != nil {
			each["application/json"] = object{"schema": object{"type": "object"}}
		}
		return each
	case reflect.TypeFor[json.RawMessage]():
		return object{"application/json": object{"schema": object{"type": "object"}}}
	case reflect.TypeFor[replayed]():
		either := []*jsonschema.Schema{d.schema(reflect.TypeFor[audit.Replayed]()), d.schema(reflect.TypeFor[audit.Step]())}
		return object{"application/json": object{"schema": object{"oneOf": either}}}
	}
	return object{"application/json": object{"schema": d.schema(t)}}
}

func (d description) schema(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{Anonymous: true, AllowAdditionalProperties: true, Namer: d.name, Mapper: specialSchema}
	s := reflector.ReflectFromType(t)
	amend(s.Definitions)
	maps.Copy(d.schemas, s.Definitions)
	s.Definitions, s.Version = nil, ""
	return s
}

// amend says what Go's types cannot: a list of tools is null where a skill sets
// no limit, and a skill that cannot be read has nothing from its files.
func amend(schemas jsonschema.Definitions) {
	for name, member := range map[string]string{"LibraryDetail": "allowedTools", "ReviewDeclared": "tools"} {
		if s := schemas[name]; s != nil {
			s.Properties.Set(member, &jsonschema.Schema{OneOf: []*jsonschema.Schema{s.Properties.Value(member), {Type: "null"}}})
		}
	}
	if s := schemas["LibraryDetail"]; s != nil {
		s.Required = s.Required[:slices.Index(s.Required, "grantedTo")+1]
	}
}

func (d description) name(t reflect.Type) string {
	name := schemaName(t)
	if other := d.named[name]; name != "" && other != nil && other != t {
		panic(fmt.Sprintf("%v and %v are both described as %s", other, t, name)) // the types are fixed, so a test meets this first
	}
	d.named[name] = t
	return name
}

// unprefixed are the packages whose names mean nothing to a client.
var unprefixed = []string{"api", "app", "access", "audit", "eventlog", "orchestrator"}

// renamed are the types that would else have another's name, or a vague one.
var renamed = map[string]string{
	"orchestrator.Step": "ResumeStep", "fault.Error": "Problem",
	"model.Fact[int]": "KnownCount", "model.Fact[[]string]": "KnownEfforts", reflect.TypeOf(model.Info{}.Price).String(): "KnownPrice",
}

// schemaName keeps apart the types of two packages that have one name.
func schemaName(t reflect.Type) string {
	title := func(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
	switch pkg := path.Base(t.PkgPath()); {
	case t.Name() == "" || t.PkgPath() == "":
		return ""
	case renamed[t.String()] != "":
		return renamed[t.String()]
	case slices.Contains(unprefixed, pkg) || strings.EqualFold(pkg, t.Name()):
		return title(t.Name())
	default:
		return title(pkg) + title(t.Name())
	}
}

// specialSchema covers the types whose JSON their Go form does not show.
func specialSchema(t reflect.Type) *jsonschema.Schema {
	switch {
	case t == reflect.TypeFor[access.Role]():
		return &jsonschema.Schema{Type: "string", Enum: []any{access.Viewer, access.Operator, access.Admin}}
	case t.Kind() == reflect.Int && t.Implements(reflect.TypeFor[interface{ MarshalText() ([]byte, error) }]()):
		return &jsonschema.Schema{Type: "string"}
	}
	return nil
}
