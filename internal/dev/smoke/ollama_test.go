package smoke

import (
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type ollama struct {
	server
	program, address, home string
}

// startOllama has a models folder of its own, and cloud features off, so that it calls no other host.
func startOllama(t *testing.T) *ollama {
	t.Helper()
	o := &ollama{program: program(t, "ollama", "ollama"), address: freeAddress(t), home: t.TempDir()}
	o.server = server{
		began:   `msg="loading cache slot"`,
		cut:     regexp.MustCompile(`msg="(truncating input|context limit hit).*`),
		prompts: ollamaPrompts,
	}
	cmd := o.command("serve")
	cmd.Env = append(cmd.Env, "OLLAMA_NO_CLOUD=1", "OLLAMA_MODELS="+cache(t, "models"), "OLLAMA_DEBUG=2", "OLLAMA_NUM_PARALLEL=1",
		"OLLAMA_FLASH_ATTENTION=0") // which is slow on a CPU
	o.start(t, cmd, "http://"+o.address)
	return o
}

func (o *ollama) command(args ...string) *exec.Cmd {
	cmd := exec.Command(o.program, args...)
	cmd.Env = []string{"HOME=" + o.home, "OLLAMA_HOST=" + o.address}
	return cmd
}

func (o *ollama) create(t *testing.T, modelfile string, args ...string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "Modelfile")
	write(t, file, modelfile)
	output(t, o.command(append([]string{"create", "-f", file}, args...)...))
}

// converted imports and quantises the weights once, and returns their name in Ollama.
func (o *ollama) converted(t *testing.T) string {
	t.Helper()
	name := strings.ToLower(path.Base(*weights))
	if o.command("show", name).Run() != nil {
		o.create(t, "FROM "+download(t, *weights), name, "-q", "q8_0")
	}
	return name
}

// gguf returns the file of those weights, which llama.cpp can load too.
func (o *ollama) gguf(t *testing.T) string {
	t.Helper()
	modelfile := output(t, o.command("show", o.converted(t), "--modelfile"))
	from := regexp.MustCompile(`(?m)^FROM (.+)$`).FindStringSubmatch(modelfile)
	require.NotNil(t, from, modelfile)
	return from[1]
}

func throughOllama(t *testing.T) target {
	t.Helper()
	o := startOllama(t)
	o.create(t, fmt.Sprintf("FROM %s\nTEMPLATE \"\"\"%s\"\"\"\nPARAMETER temperature 0\nPARAMETER num_thread %d\n",
		o.converted(t), read(t, "testdata/tools.gotmpl"), *threads), "smoke")
	return target{
		model: "ollama/smoke", env: []string{"OLLAMA_HOST=" + o.address}, server: &o.server, window: smallWindow,
		config: fmt.Sprintf("context_window: %d\nmax_output_tokens: %d\n", smallWindow, shortReply),
	}
}

// The server logs a prompt's text, and then its runner logs the count of its tokens.
var ollamaPrompt = regexp.MustCompile(`msg="completion request" prompt=(".*")\n(?s:.*?)msg="loading cache slot" .* prompt=(\d+)`)

func ollamaPrompts(t *testing.T, log string) (all []seen) {
	t.Helper()
	for _, m := range ollamaPrompt.FindAllStringSubmatch(log, -1) {
		text, err := strconv.Unquote(m[1])
		require.NoError(t, err)
		tokens, err := strconv.Atoi(m[2])
		require.NoError(t, err)
		all = append(all, seen{text, tokens})
	}
	return all
}
