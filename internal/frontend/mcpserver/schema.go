package mcpserver

import (
	"reflect"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemas holds each type's schema, by which the SDK's own cache knows it.
var schemas sync.Map

// schemaOf is the schema that the SDK would infer, but with no nulls: some
// model APIs refuse a member with two types.
func schemaOf[T any]() *jsonschema.Schema {
	known, found := schemas.Load(reflect.TypeFor[T]())
	if !found {
		s, err := jsonschema.For[T](nil)
		if err != nil {
			panic(err) // the types are this package's own
		}
		dropNulls(s)
		known, _ = schemas.LoadOrStore(reflect.TypeFor[T](), s)
	}
	return known.(*jsonschema.Schema)
}

func dropNulls(s *jsonschema.Schema) {
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	if s.Items != nil {
		dropNulls(s.Items)
	}
	for _, member := range s.Properties {
		dropNulls(member)
	}
}
