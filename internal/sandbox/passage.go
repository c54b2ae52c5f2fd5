package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/sandbox/hostpipe"
)

const (
	passagePath = "/run/remit"
	// forwarderName, as the first argument, makes this program a forwarder. The host pipe, the kind of sandbox and the command follow.
	forwarderName = "remit-sandbox-forwarder"
)

// passage is one command's way to the host: a host pipe, and a shim for each Proxy.
type passage struct {
	mounts    []Mount
	bin       string   // the shims' folder, as the command knows it
	forwarder []string // what to put before a command for it to reach its Network
	close     func()
}

func (s *Sandbox) openPassage(ctx context.Context, scratch string, proxies map[string]Proxy, network *Network) (passage, error) {
	program, err := os.Executable()
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err == nil {
		scratch, err = realFolder(scratch)
	}
	if err != nil {
		return passage{}, err
	}
	dir, err := os.MkdirTemp(scratch, "passage-")
	if err != nil {
		return passage{}, err
	}
	remove := func() { _ = os.RemoveAll(dir) } // the owner of scratch removes what is left
	self := Mount{Path: passagePath + "/program", Host: program}
	bin := Mount{Path: passagePath + "/bin", Host: filepath.Join(dir, "bin")}
	entrance := Mount{Path: passagePath + "/pipe", Host: filepath.Join(dir, "pipe"), Writable: true}

	services, errs := map[string]hostpipe.Service{}, []error{os.Mkdir(bin.Host, 0o700)}
	for name, proxy := range proxies {
		services[name] = proxy.serve
		script := fmt.Sprintf("#!%s\nexec %s %s %s %s \"$@\"\n", s.shell, quote(s.seen(self)), shimName, quote(s.seen(entrance)), quote(name))
		errs = append(errs, writeScript(filepath.Join(bin.Host, name), script))
	}
	way := passage{mounts: []Mount{self, bin, entrance}, bin: s.seen(bin)}
	if network != nil {
		network.addServices(services)
		settings, err := network.settle(dir)
		way.mounts, errs = append(way.mounts, settings...), append(errs, err)
		way.forwarder = []string{s.seen(self), forwarderName, s.seen(entrance), string(s.kind)}
	}
	var shut func()
	if err = errors.Join(errs...); err == nil {
		shut, err = hostpipe.Open(ctx, entrance.Host, services)
	}
	if err != nil {
		remove()
		return passage{}, err
	}
	way.close = func() { shut(); remove() }
	return way, nil
}

// equip gives a plan its mounts, and its environment with env below that.
func (s *Sandbox) equip(p *plan, way passage, env []string) {
	p.Mounts = append(p.Mounts, way.mounts...)
	if p.Env = overlay(env, s.environment(p.Mounts, way.bin)); way.forwarder != nil {
		p.Argv, p.Env, p.Routed = append(way.forwarder, p.Argv...), overlay(p.Env, networkVariables()), true
	}
}

// writeScript keeps any child from being forked meanwhile, which would hold the
// file open and so make it too busy to run.
func writeScript(path, script string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(script), 0o700)
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
