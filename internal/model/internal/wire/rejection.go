package wire

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// rejection is an error as a server stated it. Its text may hold credentials.
type rejection struct {
	status   int
	inStream bool   // the status is inferred, since HTTP had already said 200
	labels   string // the error's type and code
	message  string
	after    time.Duration
	retry    string // "true" or "false", if the server says whether another attempt may help
}

func (r *rejection) Error() string { return "rejected with status " + strconv.Itoa(r.status) }

// statusOfLabel gives the status that an error object in a stream stands for.
var statusOfLabel = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"invalid_prompt":        http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"billing_error":         http.StatusPaymentRequired,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"request_too_large":     http.StatusRequestEntityTooLarge,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
}

// Rejected is the error for an error object that came under a status of 200.
func Rejected(data []byte) error {
	r := &rejection{status: http.StatusInternalServerError, inStream: true}
	r.read(data, 0)
	for label := range strings.FieldsSeq(r.labels) {
		if status, err := strconv.Atoi(label); err == nil && status >= 400 && status < 600 {
			r.status = status
			break
		}
		r.status = cmp.Or(statusOfLabel[label], r.status)
	}
	return r
}

func rejectionOf(res *http.Response, body []byte) *rejection {
	r := &rejection{status: res.StatusCode, after: retryAfter(res.Header), retry: res.Header.Get("X-Should-Retry")}
	if !strings.HasPrefix(strings.TrimSpace(string(body)), "<") { // a proxy's page says no more than its status
		r.read(body, 0)
	}
	return r
}

// read finds the message in the shapes that servers use: an object, one under
// "error" or in an array, a JSON string, or plain text.
func (r *rejection) read(data []byte, depth int) {
	var list []json.RawMessage
	var object struct{ Error, Message, Detail, Type, Code, Metadata, Raw json.RawMessage }
	switch {
	case depth < 3 && json.Unmarshal(data, &list) == nil && len(list) > 0:
		r.read(list[0], depth+1)
	case json.Unmarshal(data, &object) != nil:
		r.message = Text(data)
	default:
		r.labels += Text(object.Type) + " " + Text(object.Code) + " "
		if depth < 3 && Present(object.Error) {
			r.read(object.Error, depth+1)
		}
		r.message = cmp.Or(Text(object.Message), r.message, Text(object.Detail), string(data))
		// OpenRouter keeps the words of the provider behind it apart.
		if json.Unmarshal(object.Metadata, &object) == nil && Present(object.Raw) {
			r.message += ": " + Text(object.Raw)
		}
	}
}

// retryAfter is the wait that a response asks for, or 0.
func retryAfter(header http.Header) time.Duration {
	if wait, ok := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait
	}
	told := header.Get("Retry-After")
	if wait, ok := parseWait(told, time.Second); ok {
		return wait
	}
	until, err := http.ParseTime(told)
	if err != nil {
		return 0
	}
	// The date is by the server's clock, which need not agree with ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(until.Sub(now), 0)
}

func parseWait(number string, unit time.Duration) (time.Duration, bool) {
	const year = 365 * 24 * time.Hour // beyond any bound, and short of overflow
	count, err := strconv.ParseFloat(number, 64)
	if err == nil && count >= 0 {
		return time.Duration(min(count*float64(unit), float64(year))), true
	}
	return 0, false
}
