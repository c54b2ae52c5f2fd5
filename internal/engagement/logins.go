package engagement

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/secret"
)

type logins map[string]yamlfile.Located[login]

type login struct {
	Hosts  texts
	listed bool
}

// UnmarshalYAML quotes nothing, since what stands there may be the value. It counts "hosts"
// with no entry as set, or to comment out the last would hand the value to every command.
func (l *login) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode || slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return n.Value == "value" }) {
		return &yamlfile.Problem{Line: node.Line, Cause: "a secret has only its hosts here", Hint: "write NAME: {hosts: [shop.example]}, and pass the value with --secret NAME"}
	}
	var keys struct{ Hosts texts }
	err := yamlfile.DecodeNode(node, &keys)
	l.Hosts, l.listed = keys.Hosts, len(node.Content) > 0
	return err
}

func (all logins) event(file string, scope *event.Scope) (out []event.Login, err error) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		l, line := all[name].Value, max(all[name].Line, 1)
		if err := secret.CheckName(name); err != nil {
			return nil, at(file, line, err)
		} else if l.listed && len(l.Hosts) == 0 {
			return nil, yamlfile.Invalid(file, line, "%s has no hosts", name).WithHint("list them, or write {} to give commands the value itself")
		}
		one := event.Login{Name: name}
		for _, host := range l.Hosts {
			entry, err := egress.SecretHost(host.Value)
			if err == nil && (scope == nil || !egress.Overlaps(entry, scope.Allow)) {
				err = fault.New("scope_invalid", "%s is for %s, which is not in the scope", name, entry).WithHint(`list that under "scope.allow" too`)
			}
			if err != nil {
				return nil, at(file, host.Line, err)
			}
			one.Hosts = append(one.Hosts, entry)
		}
		out = append(out, one)
	}
	return out, nil
}
