package worker

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/external/broker"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/manifest"
	"github.com/remit/remit/worker/internal/hosttool"
)

// Directory says how to reach, today, the MCP servers and integrations that a snapshot names.
type Directory interface {
	Server(name string) (config.Server, error)
	Integration(name string) (config.Integration, error)
}

// outside is all that one turn may use beyond its folders: secrets, integrations and MCP servers.
type outside struct {
	box       *sandbox.Sandbox
	pool      *pool
	network   *network
	logins    []event.Login
	secrets   secret.Set
	inside    secret.Set // those, with a stand-in for each that must not enter the sandbox
	user      string
	store     func(context.Context, []byte) (string, error)
	profile   manifest.Profile
	mounts    sandbox.Mounts
	directory func() (Directory, error) // read once, when it is first needed
	servers   []*server
	bound     []event.Binding // recorded in this turn
}

func (t *turn) reach(ctx context.Context, delegation string, box *sandbox.Sandbox, profile manifest.Profile, mounts sandbox.Mounts) *outside {
	p := t.pool
	rules, _ := t.shared.inForce()
	return &outside{box: box, pool: p, network: t.network(delegation), logins: rules.Logins, inside: t.masks.StandingIn(rules.StoodIn()), secrets: t.masks, user: t.shared.opening().User, store: t.store, profile: profile, mounts: mounts, directory: sync.OnceValues(func() (Directory, error) {
		if p.Directory == nil {
			return config.Outside{}, nil
		}
		return p.Directory(ctx, mounts.Workspace)
	})}
}

// hostTools returns the tools that run commands and handle files.
func (o *outside) hostTools(inWorkspace secret.Set) []tool.Tool {
	host := hosttool.Host{Sandbox: o.box, Mounts: o.mounts, Store: o.store, Secrets: o.secrets, InWorkspace: inWorkspace, Equip: o.equip}
	return append(o.explaining(host.Tools()), host.Fetch(o.network, &o.network.clock, o.fill))
}

// note records the bindings, unless this turn has recorded them all.
func (o *outside) note(call tool.Call, bindings []event.Binding) error {
	if !slices.ContainsFunc(bindings, func(b event.Binding) bool { return !slices.Contains(o.bound, b) }) {
		return nil
	}
	o.bound = append(o.bound, bindings...)
	return call.Record(event.SecretBound{Call: call.Seq, Bindings: bindings})
}

// bindLogins returns the engagement's secrets that a text uses.
func (o *outside) bindLogins(uses func(name string) bool) (bindings []event.Binding) {
	for _, l := range o.logins {
		if uses(l.Name) && o.secrets.Has(l.Name) {
			bindings = append(bindings, event.Binding{Name: l.Name})
		}
	}
	return bindings
}

// fill returns what puts the logins into a request of web_fetch. Only those with hosts can be, since the request is recorded.
func (o *outside) fill(call tool.Call) (*strings.Replacer, error) {
	var pairs []string
	for _, l := range o.logins {
		if len(l.Hosts) > 0 {
			pairs = append(pairs, "${"+l.Name+"}", secret.StandIn(l.Name))
		} else if strings.Contains(call.Arguments, "${"+l.Name+"}") {
			return nil, fault.New("secret_refused", "%s names no hosts, so only commands have it", l.Name)
		}
	}
	return strings.NewReplacer(pairs...), o.note(call, o.bindLogins(func(name string) bool { return strings.Contains(call.Arguments, name) }))
}

// equip gives a command the network, its secrets and its agent's integrations.
func (o *outside) equip(_ context.Context, call tool.Call, command *sandbox.Command) error {
	if err := o.network.equip(command); err != nil {
		return err
	}
	bindings := append(bind(call.Skills, o.secrets), o.bindLogins(func(string) bool { return true })...)
	command.Env, command.Proxies = o.inside.Environ(given(bindings)), map[string]sandbox.Proxy{}
	for _, name := range o.profile.Integrations {
		command.Proxies[name] = o.broker(name, call).Serve
	}
	return o.note(call, bindings)
}

func (o *outside) broker(name string, call tool.Call) *broker.Broker {
	b := &broker.Broker{
		Sandbox: o.box, Home: o.pool.Home, User: o.user, Scratch: o.mounts.Scratch, Hidden: o.mounts.Hidden,
		Secrets: o.secrets, Call: call.Seq, Record: call.Record,
	}
	directory, err := o.directory()
	if err == nil {
		b.Integration, err = directory.Integration(name)
	}
	b.Name, b.Unusable = name, err
	return b
}

// explaining makes the result of a command that failed name the secrets that it lacked.
func (o *outside) explaining(tools []tool.Tool) []tool.Tool {
	exec := &tools[slices.Index(tool.Names(tools), tool.Exec)]
	run := exec.Run
	exec.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
		result, err := run(ctx, call)
		if result.Code == "command_failed" {
			result.Text += withheld(bind(call.Skills, o.secrets))
		}
		return result, err
	}
	return tools
}

// close returns once no server's process is left.
func (o *outside) close() {
	var closing sync.WaitGroup
	for _, s := range o.servers {
		if s.client != nil {
			closing.Go(s.client.Close)
		}
	}
	closing.Wait()
}
