package event

import (
	"bytes"
	"crypto/rand"
	"regexp"
	"strings"
)

// A private value is one that the home must keep and an export must not have. It is an object of its own, with
// a salt so that its digest gives nothing away. Text has a marker in its place, and the event lists it in Private.

// The kinds of private value.
const (
	LocalPath  = "path"
	Credential = "credential" // that a target sent, or an operator typed
)

const privateMagic = "remit-private-v1 "

// NewPrivate returns the object that holds value.
func NewPrivate(value string) []byte { return []byte(privateMagic + rand.Text() + "\n" + value) }

// PrivateValue returns what such an object holds.
func PrivateValue(object []byte) string {
	_, value, _ := bytes.Cut(object, []byte("\n"))
	return string(value)
}

// Marker stands for the value in that object.
func Marker(kind, digest string) string {
	return "[" + kind + ":" + digest[:min(12, len(digest))] + "]"
}

var marker = regexp.MustCompile(`\[(?:` + LocalPath + `|` + Credential + `):[0-9a-f]{12}\]`)

// HasMarker is a quick look, which may be wrong only in saying yes.
func HasMarker(text string) bool {
	return strings.IndexByte(text, '[') >= 0 && (strings.Contains(text, "["+LocalPath+":") || strings.Contains(text, "["+Credential+":"))
}

// MapMarkers replaces each marker in text with what replace makes of it.
func MapMarkers(text string, replace func(marker string) string) string {
	if !HasMarker(text) {
		return text
	}
	return marker.ReplaceAllStringFunc(text, replace)
}
