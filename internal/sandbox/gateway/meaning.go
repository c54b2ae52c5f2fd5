package gateway

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/sandbox/egress"
)

var (
	// These find a name and its value in a form of many parts, and in JSON.
	formPart   = regexp.MustCompile(`(?i)\bname="?([^";\r\n]+)"?[^\n]*\n(?:[^\r\n]+\r?\n)*\r?\n([^\r\n]{0,200})`)
	jsonMember = regexp.MustCompile(`"((?:[^"\\]|\\.){1,200})"\s*:\s*"?((?:[^"\\,}]|\\.){0,200})`)
	jsonEscape = strings.NewReplacer(`\u00`, "%", `\/`, "/")
	// smuggled is a body that a server which ignores it would take for the next request.
	smuggled = regexp.MustCompile(`^\s*\S+ \S+ HTTP/\d`)
)

// meaning returns all that a server might take a request to ask for.
func (o *origin) meaning(r *request) (asked egress.Request, err error) {
	path, query := splitQuery(r.resource)
	hosts := r.header.all("Host")
	switch {
	case strings.EqualFold(r.method, http.MethodConnect):
		return asked, malformed(errors.New("it asks the target to be a proxy"))
	case len(hosts) > 1:
		return asked, malformed(errors.New("it has more than one Host"))
	case !strings.HasPrefix(path, "/") && r.resource != "*":
		return asked, malformed(errors.New(`its path does not start with "/"`))
	case smuggled.Match(r.start) && r.header.get("Content-Type") != "message/http":
		return asked, malformed(errors.New("its body is another request"))
	}
	if r.authority != "" {
		hosts = append(hosts, r.authority)
	}
	if o.tls != nil {
		hosts = append(hosts, o.tls.ServerName)
	}
	asked = egress.Request{Hosts: slices.DeleteFunc(hosts, func(host string) bool { return host == "" }), Paths: []string{path}, Params: url.Values{}}
	for _, other := range r.header.all("X-Original-URL", "X-Rewrite-URL") {
		if m := wholeURL.FindStringSubmatch(other); m != nil {
			other = m[3]
		}
		other, more := splitQuery(other)
		asked.Paths, query = append(asked.Paths, "/"+strings.TrimPrefix(other, "/")), query+"&"+more
	}
	addPairs(asked.Params, query)
	unseen := r.addForm(asked.Params)

	methods := append([]string{r.method}, r.header.all("X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override")...)
	for name, values := range asked.Params {
		// PHP makes "_" of a dot, and drops leading spaces.
		if name, _, _ = strings.Cut(strings.TrimSpace(name), "["); strings.EqualFold(strings.Replace(name, ".", "_", 1), "_method") {
			methods = append(methods, values...)
		}
	}
	for method := range strings.SplitSeq(strings.ToUpper(strings.Join(methods, ",")), ",") {
		if method = strings.TrimSpace(method); method != "" && !slices.Contains(asked.Methods, method) {
			asked.Methods = append(asked.Methods, method)
		}
	}
	if slices.Sort(asked.Methods[1:]); unseen {
		asked.Methods = append(asked.Methods, egress.AnyMethod)
	}
	return asked, nil
}

// splitQuery gives a query with a "#" twice, since some servers end it there.
func splitQuery(resource string) (path, query string) {
	path, query, _ = strings.Cut(resource, "?")
	if short, _, found := strings.Cut(query, "#"); found {
		query += "&" + short
	}
	return path, query
}

// addPairs keeps what url.ParseQuery would drop, and parts pairs at ";" too, as some servers do.
func addPairs(params url.Values, text string) {
	for pair := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '&' || c == ';' }) {
		name, value, _ := strings.Cut(strings.ReplaceAll(pair, "+", " "), "=")
		params.Add(egress.Unescape(name), egress.Unescape(value))
	}
}

// addForm adds the parameters of the body, and reports whether it may have some that cannot be seen.
func (r *request) addForm(params url.Values) (unseen bool) {
	body, kind := string(r.start), strings.ToLower(r.header.get("Content-Type"))
	if r.length == 0 || kind != "" && !strings.Contains(kind, "form") && !strings.Contains(kind, "multipart") && !strings.Contains(kind, "json") {
		return false
	}
	if strings.Contains(kind, "multipart") {
		for _, m := range formPart.FindAllStringSubmatch(body, -1) {
			params.Add(m[1], m[2])
		}
	} else if strings.Contains(kind, "json") {
		for _, m := range jsonMember.FindAllStringSubmatch(body, -1) {
			params.Add(egress.Unescape(jsonEscape.Replace(m[1])), egress.Unescape(jsonEscape.Replace(m[2])))
		}
	}
	if kind == "" || strings.Contains(kind, "urlencoded") {
		addPairs(params, body)
	}
	return r.rest != nil || r.header.get("Content-Encoding") != ""
}

// writes reports whether a request is more than a read.
func writes(r *request, asked egress.Request) bool {
	return r.isSocket() || len(r.start) > 0 || r.rest != nil || slices.ContainsFunc(append([]string{r.method}, asked.Methods...), func(method string) bool {
		return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
	})
}
