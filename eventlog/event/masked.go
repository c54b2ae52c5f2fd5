package event

import "reflect"

// Masked returns a copy of data in which all text has gone through mask. Every
// field is text, and so is any new one, unless it is tagged mask:"no". Those hold a
// record together, and a secret such as "postgres" must not break them: ids, digests,
// names that were checked, Remit's own words, an operator's restrictions, and copies
// of what the log already holds.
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
			if value.CanSet() && field.Tag.Get("mask") != "no" {
				maskValue(value, mask)
			}
		}
	}
}
