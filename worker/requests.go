package worker

import (
	"context"
	"fmt"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/run/traffic"
)

const requestsOnPage = 100

type requestsArguments struct {
	ID         string `json:"id"`
	URL        string `json:"url"`
	Method     string `json:"method"`
	Status     string `json:"status"`
	Delegation string `json:"delegation"`
	Text       string `json:"text"`
	Offset     int    `json:"offset"`
}

// requestsTool reads the log, where the requests of every agent of the run are.
func requestsTool(log *eventlog.Log, run string) tool.Tool {
	return tool.New(tool.Requests, tool.None, func(ctx context.Context, _ tool.Call, args requestsArguments) (tool.Result, error) {
		fetch, reveal := log.Fetch(ctx), log.Revealer(ctx, run, event.Credential)
		record, err := traffic.Of(func(each func(event.Event) error) error { return log.ReadRun(ctx, run, each) }, fetch)
		if err != nil {
			return tool.Result{}, err
		}
		offset := max(args.Offset, 0)
		if args.ID == "" {
			found, err := record.Find(traffic.Filter{URL: args.URL, Method: args.Method, Status: args.Status, Delegation: args.Delegation, Text: log.Vault(run).Conceal(args.Text)}, fetch)
			if err != nil {
				return tool.Failure(err), nil
			}
			return tool.Result{Text: listRequests(found, offset)}, nil
		}
		x, err := record.One(args.ID)
		if err != nil {
			return tool.Failure(err), nil
		}
		whole, err := x.Read(fetch)
		chars := []rune(reveal(whole.String()))
		end := min(len(chars), offset+maxResultChars)
		text := string(chars[min(offset, end):end])
		if end < len(chars) {
			text += fmt.Sprintf("\n[cut: it has %d characters; go on with offset %d]", len(chars), end)
		}
		return tool.Result{Text: text}, err
	})
}

func listRequests(found []traffic.Exchange, offset int) string {
	lines := []string{"Found " + format.Count(len(found), "request") + "."}
	end := min(len(found), offset+requestsOnPage)
	for _, x := range found[min(offset, end):end] {
		lines = append(lines, x.Line())
	}
	if end < len(found) {
		lines = append(lines, fmt.Sprintf("[cut: go on with offset %d, or narrow the search]", end))
	}
	return strings.Join(lines, "\n")
}
