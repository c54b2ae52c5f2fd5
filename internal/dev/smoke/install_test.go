package smoke

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// cache returns a folder that outlasts the test.
func cache(t *testing.T, name string) string {
	t.Helper()
	base, err := os.UserCacheDir()
	require.NoError(t, err)
	return filepath.Join(base, "remit-smoke", name)
}

// program finds a server on PATH, or installs its conda-forge package. Each gets a
// folder of its own, since Ollama crashes if it finds llama.cpp's libraries.
func program(t *testing.T, name, pkg string) string {
	t.Helper()
	prefix := cache(t, name)
	installed := filepath.Join(prefix, "bin", name)
	for _, place := range []string{name, installed} {
		if found, err := exec.LookPath(place); err == nil {
			return found
		}
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		t.Fatalf("%s is not on PATH: install %s, or install micromamba, with which this test gets it", name, pkg)
	}
	t.Logf("installing %s in %s", pkg, prefix)
	output(t, exec.CommandContext(t.Context(), "micromamba", "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", pkg+"=*=cpu*"))
	return installed
}

// download returns the folder of a model from Hugging Face.
func download(t *testing.T, name string) string {
	t.Helper()
	dir := cache(t, name)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for _, file := range []string{"config.json", "generation_config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"} {
		to := filepath.Join(dir, file)
		if _, err := os.Stat(to); err != nil {
			save(t, "https://huggingface.co/"+name+"/resolve/main/"+file, to)
		}
	}
	return dir
}

func save(t *testing.T, url, to string) {
	t.Helper()
	t.Logf("downloading %s", url)
	resp, err := http.Get(url)
	require.NoError(t, err)
	defer resp.Body.Close()
	require.Equal(t, http.StatusOK, resp.StatusCode, url)
	part, err := os.Create(to + ".part")
	require.NoError(t, err)
	defer part.Close()
	_, err = io.Copy(part, resp.Body)
	require.NoError(t, err)
	require.NoError(t, part.Close())
	require.NoError(t, os.Rename(part.Name(), to))
}
