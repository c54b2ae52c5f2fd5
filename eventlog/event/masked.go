package event

import (
	"reflect"
	"sync"
)

// Text says what a field holds, by its tag "mask".
type Text string

// Every field is AnyText, and so is any new one, unless it is tagged.
const (
	AnyText Text = ""
	// OwnWords are Remit's, in which every absolute path is one of this machine.
	OwnWords Text = "own"
	// PathText is a path, or a model's name, which may end in one.
	PathText Text = "path"
	// notText holds a record together, and a secret such as "postgres" must not break it: ids, digests,
	// names that were checked, codes, an operator's restrictions, and copies of what the log already holds.
	notText Text = "no"
)

// Masked returns a copy of data in which all text has gone through mask.
func Masked[T any](data T, mask func(text string, kind Text) string) T {
	copied := reflect.New(reflect.TypeOf(data)).Elem()
	copied.Set(reflect.ValueOf(data))
	maskValue(copied, AnyText, mask)
	return copied.Interface().(T)
}

// maskValue changes v, but nothing that v shares with another.
func maskValue(v reflect.Value, text Text, mask func(string, Text) string) {
	own := func(shared reflect.Value) reflect.Value {
		copied := reflect.New(shared.Type()).Elem()
		copied.Set(shared)
		maskValue(copied, text, mask)
		return copied
	}
	switch kind := v.Kind(); {
	case text == notText:
	case kind == reflect.Struct:
		for i, tag := range tagsOf(v.Type()) {
			if value := v.Field(i); value.CanSet() {
				maskValue(value, tag, mask)
			}
		}
	case v.IsZero():
	case kind == reflect.String:
		v.SetString(mask(v.String(), text))
	case kind == reflect.Pointer:
		v.Set(own(v.Elem()).Addr())
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		copied := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(copied, v)
		for _, item := range copied.Seq2() {
			maskValue(item, text, mask)
		}
		v.Set(copied)
	case kind == reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, item := range v.Seq2() {
			copied.SetMapIndex(key, own(item))
		}
		v.Set(copied)
	}
}

var tags sync.Map // []Text by the type of a struct

func tagsOf(t reflect.Type) []Text {
	if known, ok := tags.Load(t); ok {
		return known.([]Text)
	}
	var all []Text
	for field := range t.Fields() {
		all = append(all, Text(field.Tag.Get("mask")))
	}
	tags.Store(t, all)
	return all
}
