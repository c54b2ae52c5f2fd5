package skill

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/base/yamlfile"
)

// Secret is an environment variable that a skill's scripts ask for.
type Secret struct {
	Name     string `json:"name"`
	Optional bool   `json:"optional"`
}

// setOptional reads every key but the name and the description. None of them can
// make the skill invalid.
func (l *loader) setOptional(fields map[string]field) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		f := fields[key]
		switch key {
		case "name", "description":
			continue
		case "allowed-tools":
			l.setTools(f)
			continue
		case "secrets-autonomous":
			l.setAutonomous(f)
			continue
		case "license":
			l.doc.License = f.text()
		case "argument-hint":
			l.doc.ArgumentHint = l.prose(f)
		case "required-secrets":
			l.setSecrets(f)
		default:
			if key == "metadata" {
				l.doc.Metadata = f.texts()
			}
			if l.doc.Extra == nil {
				l.doc.Extra = map[string]string{}
			}
			l.doc.Extra[key] = strings.TrimRight(strings.TrimLeft(f.raw, " \t"), " \t\n")
		}
		if f.broken != nil {
			l.warn("skill_field_invalid", f.broken.Line, "%s cannot be read: %s; %s", format.Quote(f.key), f.broken.Cause, f.broken.Hint)
		}
	}
}

func (l *loader) setAutonomous(f field) {
	l.doc.SecretsAutonomous = false
	if f.value == nil || yamlfile.DecodeNode(f.value, &l.doc.SecretsAutonomous) != nil {
		l.warn("skill_policy_unreadable", f.line, `"secrets-autonomous" cannot be read, so it is taken as false; set it once, to true or false`)
	}
}

var variableName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z_]\w*$`)
})

func (l *loader) setSecrets(f field) {
	for _, item := range f.items() {
		var secret Secret
		if item.Kind == yaml.MappingNode {
			secret = secretOf(item)
		} else {
			secret.Name = item.Value
		}
		switch {
		case !variableName().MatchString(secret.Name):
			// The entry is not quoted: it may be a secret's value, put there by mistake.
			l.warn("skill_secret_invalid", f.line, `an entry of "required-secrets" is left out; write a variable's name, or {name: NAME, optional: true}`)
		case !slices.ContainsFunc(l.doc.RequiredSecrets, func(s Secret) bool { return s.Name == secret.Name }):
			l.doc.RequiredSecrets = append(l.doc.RequiredSecrets, secret)
		}
	}
}

// secretOf reads {name, optional} beside any other keys. It has no name if either is unreadable.
func secretOf(mapping *yaml.Node) Secret {
	var secret Secret
	for entry := range slices.Chunk(mapping.Content, 2) {
		switch key, value := entry[0].Value, entry[1]; key {
		case "name":
			secret.Name = value.Value
		case "optional":
			if yamlfile.DecodeNode(value, &secret.Optional) != nil {
				return Secret{}
			}
		}
	}
	return secret
}

// items are the entries of a value that may be a list, words in a string, or one entry.
func (f field) items() []*yaml.Node {
	switch {
	case f.value == nil:
		return nil
	case f.value.Kind == yaml.SequenceNode:
		return f.value.Content
	case f.value.Kind == yaml.MappingNode:
		return []*yaml.Node{f.value}
	}
	var items []*yaml.Node
	for _, word := range words(f.value.Value) {
		items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: word})
	}
	return items
}

// texts are the values of a mapping, less those that are mappings themselves.
func (f field) texts() map[string]string {
	if f.value == nil || f.value.Kind != yaml.MappingNode {
		return nil
	}
	texts := map[string]string{}
	for entry := range slices.Chunk(f.value.Content, 2) {
		switch key, value := entry[0].Value, entry[1]; value.Kind {
		case yaml.ScalarNode:
			texts[key] = value.Value
		case yaml.SequenceNode:
			var items []string
			for _, item := range value.Content {
				items = append(items, item.Value)
			}
			texts[key] = strings.Join(items, ", ")
		default:
		}
	}
	return texts
}
