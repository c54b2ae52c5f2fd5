//go:build pin

// Package pin is never built. Its import keeps a version of genproto in go.mod from after that
// module was split. Pebble's dependencies name one from before, with which "go mod tidy" fails
// on an ambiguous import in every module that uses Remit.
package pin

import _ "google.golang.org/genproto/protobuf/field_mask"
