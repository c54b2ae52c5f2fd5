package smoke

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	remit     = flag.String("remit", "", "the built program, without which the smoke is skipped")
	given     = flag.String("model", "", "run on this PROVIDER/NAME, and start no server")
	workspace = flag.String("workspace", "", "a repository with a README (default one from the module cache)")
	weights   = flag.String("weights", "HuggingFaceTB/SmolLM2-1.7B-Instruct", "the SmolLM2 model on Hugging Face that the servers load")
	threads   = flag.Int("threads", runtime.GOMAXPROCS(0), "a server's threads; more than the free cores is very slow")
)

// In tokens. A worker's first request takes over half of this window.
const smallWindow, shortReply = 4000, 160

// A target is a model, and what Remit needs to reach it.
type target struct {
	model  string
	env    []string
	config string
	window int
	server *server // nil unless the smoke started it
}

func throughGiven(*testing.T) target {
	// A model that thinks needs room for it in each reply.
	const window = 8000
	return target{model: *given, env: os.Environ(), window: window, config: fmt.Sprintf("context_window: %d\nmax_output_tokens: 2000\n", window)}
}

func TestSmoke(t *testing.T) {
	if *remit == "" {
		t.Skip(`it needs a real model: run "./task smoke"`)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	through := func(name string, reach func(*testing.T) target) {
		t.Run(name, func(t *testing.T) {
			j := &job{user: newUser(t, reach(t))}
			for _, c := range j.checks() {
				t.Run(c.name, func(t *testing.T) {
					began, saw := time.Now(), ""
					defer func() {
						verdict := "ok"
						if t.Failed() {
							verdict = "FAILED"
						} else if t.Skipped() {
							verdict, saw = "not shown", j.excuse
						}
						fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", name, c.name, verdict, time.Since(began).Round(time.Second), saw)
					}()
					saw = c.run(t)
				})
			}
		})
	}
	if *given != "" {
		through("given", throughGiven)
	} else {
		through("ollama", throughOllama)
		through("llama.cpp", throughLlamaCpp)
	}
	require.NoError(t, table.Flush())
	fmt.Print("\n", text.String(), "\n")
}
