package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
)

func TestServersAndIntegrations(t *testing.T) {
	c, err := Parse("config.yaml", []byte(`
mcp_servers:
  local: {type: stdio, command: npx, args: [-y, server, --port, 8080], env: {DEBUG: true}, timeout: 2m}
  remote:
    url: https://mcp.example/v1
    headers:
      Authorization: "Bearer\u00a0${TOKEN}"
integrations:
  gh: {deny: [auth token, --show-token]}
`))
	require.NoError(t, err)
	assert.Equal(t, Outside{
		Servers: map[string]Server{
			"local":  {Name: "local", Command: "npx", Args: []string{"-y", "server", "--port", "8080"}, Env: map[string]string{"DEBUG": "true"}, Timeout: 2 * time.Minute},
			"remote": {Name: "remote", URL: "https://mcp.example/v1", Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"}},
		},
		Integrations: map[string]Integration{"gh": {Name: "gh", Command: "gh", Deny: []string{"auth token", "--show-token"}}},
	}, c.Outside)
	_, err = c.Outside.Server("remot")
	assert.Equal(t, `there is no MCP server "remot"; did you mean "remote"?`, fault.From(err).Text())
}

func TestBadServersAndIntegrationsNameTheirLine(t *testing.T) {
	for entry, says := range map[string]string{
		"mcp_servers:\n  a: {}":                                                   `needs one of "command" and "url"`,
		"mcp_servers:\n  a: {command: x, url: 'https://a'}":                       `needs one of "command" and "url"`,
		"mcp_servers:\n  a__b: {command: x}":                                      "cannot be a name",
		"mcp_servers:\n  a: {url: 'http://far.example'}":                          "must be https",
		"mcp_servers:\n  a: {url: 'https://me:hush@a'}":                           "no user",
		"mcp_servers:\n  a: {url: 'https://a', type: sse}":                        "cannot have the type",
		"mcp_servers:\n  a: {url: 'https://a', env: {A: hush}}":                   "takes no",
		"mcp_servers:\n  a: {url: 'https://a', headers: {A: 'hush $TOKEN'}}":      "name a secret as ${NAME}",
		"mcp_servers:\n  a: {url: 'https://a', headers: {A: 'hush ${env:NAME}'}}": "name a secret as ${NAME}",
		"mcp_servers:\n  a: {command: x, args: ['--key=${KEY}']}":                 "not filled in here",
		"mcp_servers:\n  a: {command: x, env: {'A=hush': b}}":                     "malformed",
		"mcp_servers:\n  a: {command: x, timeout: 0s}":                            "more than zero",
		"integrations:\n  gh: {deny: ['auth, config']}":                           "the words of a subcommand",
		"integrations:\n  gh: {deny: ['auth *']}":                                 "the words of a subcommand",
		"integrations:\n  gh: {deny: [gh auth]}":                                  "without the command's own name",
		"integrations:\n  gh: {allow: []}":                                        `empty "allow"`,
		"integrations:\n  gh: {allow: }":                                          `empty "allow"`,
		"integrations:\n  gh: /bin/gh":                                            `"gh" must be keys and values`,
		"integrations:\n  gh: {mask: [../token]}":                                 "within the integration's home",
		"integrations:\n  ../gh: {}":                                              "cannot be a name",
	} {
		_, err := Parse("config.yaml", []byte(entry))
		require.Error(t, err, entry)
		text := fault.From(err).Text()
		assert.Contains(t, text, "config.yaml:2: ", entry)
		assert.Contains(t, text, says, entry)
		assert.NotContains(t, text, "hush")
	}
}
