package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// build puts remit and nats-server in dir, both from this module's own versions.
func build(ctx context.Context, dir string) error {
	out, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s", "-o", dir+"/", "github.com/remit/remit/cmd/remit", "github.com/nats-io/nats-server/v2").CombinedOutput()
	if err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

type settings struct {
	slots   int
	lease   time.Duration // 0 takes Remit's own
	sandbox string
}

type lab struct {
	bin, dir, token        string
	nats, servers, workers []*node
}

// placement gives a node its address, three ports, and what its command must be run through.
type placement func(*node) error

func onLoopback(n *node) error {
	n.host = "127.0.0.1"
	for i := range n.ports {
		// Below the range from which the system gives ports to connections, so that none is taken meanwhile.
		for n.ports[i] == 0 {
			port := 10_000 + mathrand.IntN(20_000)
			if listener, err := net.Listen("tcp", net.JoinHostPort(n.host, strconv.Itoa(port))); err == nil && listener.Close() == nil {
				n.ports[i] = port
			}
		}
	}
	return nil
}

func newLab(bin, dir string, s settings, place placement) (*lab, error) {
	l := &lab{bin: bin, dir: dir, token: rand.Text()}
	for _, kind := range []struct {
		name  string
		count int
		nodes *[]*node
	}{{"nats", 3, &l.nats}, {"server", 2, &l.servers}, {"worker", 3, &l.workers}} {
		for i := range kind.count {
			n := &node{name: fmt.Sprint(kind.name, i+1)}
			n.home = filepath.Join(dir, n.name)
			n.env = l.env(n)
			if err := place(n); err != nil {
				return nil, err
			}
			*kind.nodes = append(*kind.nodes, n)
		}
	}
	var routes, monitors []string
	for _, n := range l.nats {
		routes, monitors = append(routes, strconv.Quote("nats://"+n.address(1))), append(monitors, "http://"+n.address(2))
	}
	for _, n := range l.nats {
		config := fmt.Sprintf("server_name: %s\nlisten: %q\nhttp: %q\njetstream { store_dir: %q, sync_interval: always }\ncluster { name: lab, listen: %q, routes: [%s] }\n",
			n.name, n.address(0), n.address(2), n.home, n.address(1), strings.Join(routes, ", "))
		if err := os.WriteFile(n.home+".conf", []byte(config), 0o600); err != nil {
			return nil, err
		}
		n.args = []string{filepath.Join(bin, "nats-server"), "-c", n.home + ".conf"}
	}
	for _, n := range l.servers {
		n.args = []string{
			filepath.Join(bin, "remit"), "serve", "--nats", l.natsURL(), "--name", n.name, "--listen", n.address(0), "--no-sign-in", "--workers", "0",
			"--replicas", "3", "--lease", s.lease.String(), "--nats-monitor", strings.Join(monitors, ","), "--workspace", l.workspace(),
		}
	}
	for _, n := range l.workers {
		n.args = []string{filepath.Join(bin, "remit"), "worker", "--nats", l.natsURL(), "--name", n.name, "--workers", strconv.Itoa(s.slots), "--sandbox", cmp.Or(s.sandbox, "auto")}
	}
	return l, os.MkdirAll(l.workspace(), 0o700)
}

func (l *lab) workspace() string { return filepath.Join(l.dir, "workspace") }

func (l *lab) nodes() []*node { return slices.Concat(l.nats, l.servers, l.workers) }

func (l *lab) natsURL() string {
	var urls []string
	for _, n := range l.nats {
		urls = append(urls, "nats://"+n.address(0))
	}
	return strings.Join(urls, ",")
}

func (l *lab) env(n *node) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "REMIT_HOME=" + n.home, "REMIT_TOKEN=" + l.token, "TERM=" + os.Getenv("TERM")}
}

// command is one that shares a server's home.
func (l *lab) command(ctx context.Context, in *node, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(l.bin, "remit"), args...)
	cmd.Env, cmd.Dir = in.env, l.workspace()
	return cmd
}

// start begins with the workers and ends with NATS, since nodes may start in any order.
func (l *lab) start(ctx context.Context) error {
	for _, n := range slices.Backward(l.nodes()) {
		if err := n.start(); err != nil {
			return err
		}
	}
	return l.awaitWorkers(ctx, len(l.workers))
}

// awaitWorkers returns once each server sees just so many.
func (l *lab) awaitWorkers(ctx context.Context, count int) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for _, server := range l.servers {
		for seen := -1; seen != count; time.Sleep(100 * time.Millisecond) {
			var all struct{ Nodes []struct{ Slots int } }
			out, err := l.command(ctx, server, "workers", "--json").Output()
			if ctx.Err() != nil {
				return fmt.Errorf("the cluster did not come up: %w\n%s", ctx.Err(), l.logs())
			} else if err == nil && json.Unmarshal(out, &all) == nil && l.call(ctx, server, "GET", "/whoami", "", nil, &struct{}{}) == nil {
				seen = len(slices.DeleteFunc(all.Nodes, func(n struct{ Slots int }) bool { return n.Slots == 0 }))
			}
		}
	}
	return nil
}

// call makes one request of a server's API. key, if set, makes it safe to repeat.
func (l *lab) call(ctx context.Context, server *node, method, path, key string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, server.url()+"/api/v1"+path, &body)
	if err != nil {
		return err
	}
	if req.Header.Set("Authorization", "Bearer "+l.token); key != "" {
		req.Header.Set("Idempotency-Key", key)
	}
	resp, err := direct.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s %s: %s", method, path, text)
	}
	return cmp.Or(err, json.Unmarshal(text, out))
}

// direct goes through no proxy.
var direct = &http.Client{Transport: &http.Transport{}}

func (l *lab) close() {
	for _, n := range l.nodes() {
		n.kill()
	}
}

// logs is the end of what each node has said.
func (l *lab) logs() string {
	var all strings.Builder
	for _, n := range l.nodes() {
		text, _ := os.ReadFile(n.home + ".log") // one that never started has none
		fmt.Fprintf(&all, "--- %s\n%s", n.name, text[max(0, len(text)-3000):])
	}
	return all.String()
}
