package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

var connections = []int{1, 32}

// gateway has one client ask one HTTPS server: directly, from a worker's sandbox, and through mitmproxy.
func (b *bench) gateway(ctx context.Context) error {
	var served atomic.Int64
	target := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "%1000d", served.Add(1))
	}))
	defer target.Close()
	load, all := trial{Kind: "load", Address: target.URL}, samples{}
	for range min(b.rounds, 3) {
		direct, err := b.try(ctx, load)
		if all.add("direct ", direct); err != nil {
			return err
		}
		served.Store(0)
		found, stored, err := b.throughRemit(ctx, load, target)
		if all.add("remit ", found); err != nil {
			return err
		} else if int64(stored) != served.Load() {
			return fmt.Errorf("%d requests were served, and %d stored", served.Load(), stored)
		}
		found, err = b.throughMitmproxy(ctx, load)
		if all.add("mitmproxy ", found); err != nil {
			return err
		}
	}
	for i, n := range connections {
		name := fmt.Sprint(n, " at once, requests/s")
		for _, way := range []string{"direct ", "remit ", "mitmproxy "} {
			show(way+name, all[way+name])
		}
		atLeast("over mitmproxy", all["remit "+name].over(all["mitmproxy "+name]), []float64{2, 5}[i])
	}
	added := make(sample, len(all["remit median"]))
	for i := range added {
		added[i] = all["remit median"][i] - all["direct median"][i]
	}
	atMost("added to a request at the median, ms", added, 2)
	return nil
}

func (b *bench) throughRemit(ctx context.Context, load trial, target *httptest.Server) (found figures, stored int, err error) {
	dir, err := b.folder()
	self, _ := os.Executable() // cp tells
	file := filepath.Join(dir, "engagement.yaml")
	if err = errors.Join(err, prepare(dir), command("cp", self, filepath.Join(workspaceIn(dir), "bench")),
		writeFile(filepath.Join(dir, "target.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: target.Certificate().Raw})), 0o644),
		writeFile(file, fmt.Sprintf("objective: Ask.\nworkspace: workspace\nscope: {allow: [%q], trust: target.pem}\nsteps: [{id: ask, agent: %s, task: Ask.}]\n", target.URL, agentName), 0o644),
	); err != nil {
		return nil, 0, err
	}
	load.Proxy = "$HTTPS_PROXY"
	encoded, _ := json.Marshal(load)
	arguments, _ := json.Marshal(map[string]string{"command": fmt.Sprintf("%s='%s' /workspace/bench", trialVariable, encoded)})
	p, err := play(ctx, b.remit, dir, []model.Reply{modeltest.Call("exec", string(arguments))}, "run", "-f", file)
	if err != nil {
		return nil, 0, err
	}
	if err := json.NewDecoder(strings.NewReader(p.results[0][max(0, strings.Index(p.results[0], "{")):])).Decode(&found); err != nil {
		return nil, 0, fmt.Errorf("the client said: %s", p.results[0])
	}
	events, err := in(ctx, b.remit, dir, "events", "last", "--json").Output()
	return found, strings.Count(string(events), `"http/response"`), err
}

func (b *bench) throughMitmproxy(ctx context.Context, load trial) (figures, error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	address, stop, err := serve(ctx, dir, "listening", func(port string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "mitmdump", "--listen-host", loopback, "-p", port, "--ssl-insecure", "--flow-detail", "0", "--set", "confdir="+dir, "-w", filepath.Join(dir, "flows"))
		cmd.Env = append(os.Environ(), "PYTHONUNBUFFERED=1")
		return cmd
	})
	if err != nil {
		return nil, err
	}
	defer stop()
	load.Proxy = "http://" + address
	return b.try(ctx, load)
}

// loadTrial asks for two seconds on kept-alive connections, with each number of them.
func loadTrial(_ context.Context, t trial) (figures, error) {
	found := figures{}
	for _, n := range connections {
		transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, MaxIdleConnsPerHost: n}
		if t.Proxy != "" {
			transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(os.ExpandEnv(t.Proxy)) }
		}
		var mu sync.Mutex
		var times sample
		var failed error
		var warm, done sync.WaitGroup
		warm.Add(n)
		began := sync.OnceValue(time.Now)
		for range n {
			done.Go(func() {
				_, err := ask(transport, t.Address)
				warm.Done()
				warm.Wait()
				var own sample
				for err == nil && time.Since(began()) < 2*time.Second {
					var took float64
					took, err = ask(transport, t.Address)
					own = append(own, took)
				}
				mu.Lock()
				defer mu.Unlock()
				times, failed = append(times, own...), errors.Join(failed, err)
			})
		}
		if done.Wait(); failed != nil {
			return nil, failed
		}
		if found[fmt.Sprint(n, " at once, requests/s")] = float64(len(times)) / time.Since(began()).Seconds(); n == 1 {
			found["median"] = times.median()
		}
	}
	return found, nil
}

func ask(transport *http.Transport, address string) (took float64, err error) {
	began := time.Now()
	reply, err := (&http.Client{Transport: transport}).Get(address + "/page")
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && (reply.StatusCode != http.StatusOK || len(body) != 1000) {
		err = fmt.Errorf("%s: %s", reply.Status, body)
	}
	return ms(time.Since(began)), err
}
