package app

import (
	"os"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/secret"
)

// ownSecrets masks the providers' keys, and whatever else the environment has under a name such as GITHUB_TOKEN.
func ownSecrets(getenv func(string) string) (own secret.Set) {
	names := []string{"REMIT_TOKEN"}
	for _, p := range model.Providers {
		names = append(names, p.KeySettings...)
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if value := getenv(name); value != "" && secret.IsCredential(name, value) {
			own = own.Hiding(name, value)
		}
	}
	return own
}
