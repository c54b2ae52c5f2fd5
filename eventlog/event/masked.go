package event

import (
	"reflect"
	"slices"
	"strings"
)

// structural are the fields, besides the ids, that hold a record together: names
// that were checked, digests, and Remit's own words. A secret such as "postgres"
// must not break them. Every other field, and so any new one, is text.
var structural = strings.Fields(`
	Actor Agent AllowedTools Bindings Bundle Client Code For Head Heads Image Integration Invocation Key Kind Kinds Labels Model Name Outline Owner
	ReasoningEffort Release Request RequiredBy Revision RootProfile RootSession Sandbox Secrets Server Signature Signer Skills Snapshot Status
	Severity Stop Tools User Worker Workspace`)

// verbatim are fields of one type that a reader compares or parses, so that masking would
// spoil the run: copies of what the log already holds, and an operator's restrictions.
var verbatim = strings.Fields(`
	FindingReported.Quote FindingReported.Tool FindingReported.Arguments FindingJudged.Title FindingJudged.Place
	Rules.Scope Rules.Budget Rules.Approvals BudgetChanged.Budget ScopeNarrowed.Deny`)

// Masked returns a copy of data in which all text has gone through mask.
func Masked(data Data, mask func(string) string) Data {
	copied := reflect.New(reflect.TypeOf(data)).Elem()
	copied.Set(reflect.ValueOf(data))
	maskValue(copied, mask)
	return copied.Interface().(Data)
}

// maskValue changes v, but nothing that v shares with another.
func maskValue(v reflect.Value, mask func(string) string) {
	own := func(shared reflect.Value) reflect.Value {
		copied := reflect.New(shared.Type()).Elem()
		copied.Set(shared)
		maskValue(copied, mask)
		return copied
	}
	switch kind := v.Kind(); {
	case v.IsZero():
	case kind == reflect.String:
		v.SetString(mask(v.String()))
	case kind == reflect.Pointer:
		v.Set(own(v.Elem()).Addr())
	case kind == reflect.Slice:
		copied := reflect.MakeSlice(v.Type(), 0, v.Len())
		for _, item := range v.Seq2() {
			copied = reflect.Append(copied, own(item))
		}
		v.Set(copied)
	case kind == reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, item := range v.Seq2() {
			copied.SetMapIndex(key, own(item))
		}
		v.Set(copied)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			object := field.Name == "Output" && value.Kind() == reflect.String
			if slices.Contains(verbatim, v.Type().Name()+"."+field.Name) {
				continue
			}
			if value.CanSet() && !object && !strings.HasSuffix(field.Name, "ID") && !slices.Contains(structural, field.Name) {
				maskValue(value, mask)
			}
		}
	}
}
