package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/service"
)

// object is a part of the description, which is only ever written.
type object = map[string]any

func describe(routes []route) json.RawMessage {
	d := description{schemas: jsonschema.Definitions{}, named: map[string]reflect.Type{}}
	paths := map[string]object{}
	for _, r := range routes {
		path := strings.ReplaceAll(r.Path, "...}", "}")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(r.Method)] = d.operation(r)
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

func (d description) operation(r route) object {
	params := []object{}
	for _, p := range r.Params(reflect.New(r.In).Interface()) {
		kind := cmp.Or(map[reflect.Kind]string{reflect.Int: "integer", reflect.Bool: "boolean"}[p.Value.Kind()], "string")
		if p.In == "path" {
			params = append(params, object{"name": p.Name, "in": p.In, "required": true, "schema": object{"type": "string"}})
		} else if p.In != "local" {
			params = append(params, object{"name": p.Name, "in": p.In, "description": p.Tag.Get("doc"), "schema": object{"type": kind}})
		}
	}
	if r.Personal {
		params = append(params, object{"name": "user", "in": "query", "schema": object{"type": "string"},
			"description": "Whose own skills and agents to work with. Only an admin may name another user, and gets the shared ones if it names none."})
	}
	failed := d.content(reflect.TypeFor[failure](), "")
	responses := object{
		"4XX": object{"description": "The request is refused.", "content": failed},
		"5XX": object{"description": "The server cannot do the work.", "content": failed},
	}
	responses["200"] = object{"description": "Done.", "content": d.content(reflect.TypeOf(service.Body(reflect.New(r.Out).Interface())).Elem(), r.Media)}
	if r.Creates {
		responses["201"] = responses["200"]
	}
	op := object{"operationId": r.Name, "summary": r.Summary, "x-role": r.Role, "parameters": params, "responses": responses}
	if r.HasBody() {
		op["requestBody"] = object{"content": d.content(r.In, "")}
	} else if r.MaxUpload > 0 {
		op["requestBody"] = object{"content": d.content(nil, "application/octet-stream")}
	}
	return op
}

func (d description) content(t reflect.Type, media string) object {
	switch {
	case media != "":
		each := object{}
		for one := range strings.FieldsSeq(media) {
			each[one] = object{}
		}
		if each["application/json"] != nil {
			each["application/json"] = object{"schema": object{"type": "object"}}
		}
		return each
	case t == reflect.TypeFor[json.RawMessage]():
		return object{"application/json": object{"schema": object{"type": "object"}}}
	case t == reflect.TypeFor[service.Replay]():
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
var unprefixed = []string{"api", "app", "access", "audit", "eventlog", "orchestrator", "service", "index", "host", "sharing"}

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
	case t == reflect.TypeFor[secret.Set]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Type: "string"}}
	case t.Kind() == reflect.Int && t.Implements(reflect.TypeFor[interface{ MarshalText() ([]byte, error) }]()):
		return &jsonschema.Schema{Type: "string"}
	}
	return nil
}
