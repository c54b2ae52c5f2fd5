package terminal

import (
	"strings"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/traffic"
	"github.com/remit/remit/internal/service"
)

// Requests prints a line for each.
func (c *Screen) Requests(found service.Requests) {
	var rows [][]cell
	refused := 0
	for _, x := range found.Requests {
		outcome, url := cell{plain, x.Outcome()}, Brief(x.Request.URL, 300)
		if x.Request.Refused != nil {
			url, refused = url+"  ("+x.Request.Refused.Code+")", refused+1
		}
		if x.Response == nil || x.Response.Status == 0 {
			outcome.style = yellow
		}
		rows = append(rows, []cell{{plain, x.ID}, {dim, x.Time.Local().Format("2006-01-02 15:04:05")}, outcome, {plain, Brief(x.Request.Method, 12)}, {plain, url}})
	}
	if len(rows) > 0 {
		c.Out.table([]string{"REQUEST", "TIME", "STATUS", "METHOD", "URL"}, rows)
	}
	c.Err.Line("%s sent, %d refused.", format.Count(len(rows)-refused, "request"), refused)
}

// Exchange prints a request with its response.
func (c *Screen) Exchange(w traffic.Whole) {
	p, q := c.Out, w.Request
	p.fact("request", w.ID+", "+moment(w.Time))
	p.fact("address", q.Address)
	if q.TLS != nil {
		p.fact("tls", strings.TrimSuffix(q.TLS.Version+", "+q.TLS.Cipher+"; not verified: "+q.TLS.Problem, "; not verified: "))
	}
	p.fact("secrets", q.Secrets...)
	for line := range strings.Lines("\n" + w.String()) {
		p.Line("%s", strings.TrimRight(line, "\r\n"))
	}
}
