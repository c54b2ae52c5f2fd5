package smoke

import (
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// throughLlamaCpp sets no context_window, so Remit must learn it from the server.
func throughLlamaCpp(t *testing.T) target {
	t.Helper()
	o := startOllama(t)
	gguf := o.gguf(t)
	o.stop()

	address := freeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	cmd := exec.Command(program(t, "llama-server", "llama.cpp"), "--model", gguf, "--alias", "smoke",
		"--host", host, "--port", port, "--offline", "--no-webui", "--verbose", "--parallel", "1", "--temp", "0", "--flash-attn", "off",
		"--ctx-size", strconv.Itoa(smallWindow), "--threads", strconv.Itoa(*threads), "--chat-template-file", "testdata/tools.jinja")
	cmd.Env = []string{"HOME=" + t.TempDir(), "OMP_NUM_THREADS=" + strconv.Itoa(*threads)}
	s := &server{
		began:   "| new prompt, ",
		cut:     regexp.MustCompile(`(?m)^\S+ \w slot .*(truncated = 1|context shift).*`),
		prompts: llamaCppPrompts,
	}
	s.start(t, cmd, "http://"+address+"/health")
	return target{
		model: "openai/smoke", env: []string{"OPENAI_BASE_URL=http://" + address + "/v1"}, server: s, window: smallWindow,
		config: fmt.Sprintf("max_output_tokens: %d\n", shortReply),
	}
}

// With --verbose, the chunk that ends a reply has the prompt, and each chunk is logged.
var llamaCppEnd = regexp.MustCompile(`streamed chunk: (?:data: .*\n\n)*?data: (\{.*"__verbose":.*)`)

func llamaCppPrompts(t *testing.T, log string) (all []seen) {
	t.Helper()
	for _, m := range llamaCppEnd.FindAllStringSubmatch(log, -1) {
		chunk := parse[struct {
			Verbose struct {
				Prompt string `json:"prompt"`
				Tokens int    `json:"tokens_evaluated"`
			} `json:"__verbose"`
		}](t, m[1])
		all = append(all, seen{chunk.Verbose.Prompt, chunk.Verbose.Tokens})
	}
	return all
}
