package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/app"
)

// maxSaved bounds what an offline page carries besides its code and the run's own view.
const maxSaved = 24 << 20

const offlinePage = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src '%s'; style-src '%s'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Remit</title>
<link rel="icon" href="data:image/svg+xml;base64,%s">
<style>%s</style>
<script type="application/json" id="saved">%s</script>
<script type="module">%s</script>
</head>
<body>
<noscript><p class="empty">This saved trace needs JavaScript. It uses no network.</p></noscript>
</body>
</html>
`

// WriteTrace writes one page that shows a run with no server and no network.
// A run too large for it is cut, and the page says what is left out.
func WriteTrace(ctx context.Context, w io.Writer, a *app.App, run string) error {
	return writeTrace(ctx, w, a, run, maxSaved)
}

func writeTrace(ctx context.Context, w io.Writer, a *app.App, run string, budget int) error {
	files, err := assets()
	if err != nil {
		return err
	}
	contents, err := save(ctx, a, run, budget)
	if err != nil {
		return err
	}
	// Marshal escapes "<", also in raw messages, so no text of the run can end the element.
	data, err := json.Marshal(contents)
	if err != nil {
		return err
	}
	vault := a.Log.Vault(run)
	if _, err := a.Log.Session(run, run).Read(ctx); err != nil { // which puts the run's paths into the vault
		return err
	}
	workspace := contents.Answers["/runs/"+run].(*audit.Run).Workspace.Path
	data = event.MapStrings(data, concealing(vault, workspace))
	icon := base64.StdEncoding.EncodeToString(files["assets/icon.svg"].content)
	code, sheet := string(files["assets/offline.js"].content), string(files["assets/style.css"].content)
	_, err = fmt.Fprintf(w, offlinePage, allowed(code), allowed(sheet), icon, sheet, data, code)
	return err
}

// allowed is the source that lets a policy admit exactly this inline text.
func allowed(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// concealing takes the local paths out of the strings of a page. The views have them, and so do the events of format 1.
func concealing(vault *eventlog.Vault, workspace string) func(token []byte) []byte {
	concealed := vault.ConcealAs(workspace, event.PathText)
	return func(token []byte) []byte {
		var text string
		if !bytes.Contains(token, []byte("/")) || json.Unmarshal(token, &text) != nil {
			return token
		}
		if text == workspace {
			text = concealed
		}
		token, _ = json.Marshal(vault.Conceal(text)) // a string always can be
		return token
	}
}
