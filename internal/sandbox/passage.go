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

const passagePath = "/run/remit"

// passage is one command's way to the host: a host pipe, and a shim for each Proxy.
type passage struct {
	mounts    []Mount
	bin       string   // the shims' folder, as the command knows it
	forwarder []string // what to put before a command for it to reach its Egress
	close     func()
}

func (s *Sandbox) openPassage(ctx context.Context, scratch string, proxies map[string]Proxy, egress Egress) (passage, error) {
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
	if egress != nil {
		services[egressService] = func(ctx context.Context, stream *hostpipe.Stream) { egress(ctx, stream) }
	}
	var shut func()
	if err = errors.Join(errs...); err == nil {
		shut, err = hostpipe.Open(ctx, entrance.Host, services)
	}
	if err != nil {
		remove()
		return passage{}, err
	}
	forwarder := []string{s.seen(self), forwarderName, s.seen(entrance)}
	return passage{mounts: []Mount{self, bin, entrance}, bin: s.seen(bin), forwarder: forwarder, close: func() { shut(); remove() }}, nil
}

// writeScript keeps any child from being forked meanwhile, which would hold the
// file open and so make it too busy to run.
func writeScript(path, script string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(script), 0o700)
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
