package scan

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

var sensitiveVariables = []string{
	"PATH", "HOME", "BASH_ENV", "ENV", "LD_PRELOAD", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONSTARTUP", "NODE_OPTIONS", "SSH_AUTH_SOCK",
	"REMIT_TOKEN", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY", "AZURE_CLIENT_SECRET", "GOOGLE_APPLICATION_CREDENTIALS",
	"AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "GEMINI_API_KEY", "OPENROUTER_API_KEY", "DEEPSEEK_API_KEY",
}

// checkDeclarations reads what the frontmatter asks for.
func (s *scanner) checkDeclarations(b bundle.Bundle) {
	own, found := skill.FileOf(b)
	if !found {
		return
	}
	// Whether the skill is valid is for the loader to say. What it could read is checked.
	doc, _ := skill.Load(bundle.Bundle{own}, "skill")
	text, _ := textfile.Decode(own.Content)
	src := &source{path: own.Path, text: text, line: 1}
	report := func(r *Rule, word string) { s.report(r, r.Severity, src, max(0, strings.Index(text, word))) }
	for _, secret := range doc.RequiredSecrets {
		if slices.Contains(sensitiveVariables, secret.Name) {
			report(ruleSecretName, secret.Name)
		}
	}
	if len(doc.RequiredSecrets) > 0 && doc.SecretsAutonomous {
		report(ruleAutonomous, doc.RequiredSecrets[0].Name)
	}
	if _, declared := doc.Extra["hooks"]; declared {
		report(ruleHooks, "hooks:")
	}
}
