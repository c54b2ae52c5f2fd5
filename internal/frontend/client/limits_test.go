package client

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/service"
)

func TestJustPastEachLimit(t *testing.T) {
	const lastPause = 3 * time.Second
	away := func() (string, error) { return "", io.ErrUnexpectedEOF }
	doctest.Limits{
		"A command's wait for a server that is away": {Try: doctest.Outwaiting(lastPause, func(t *testing.T) string {
			_, err := answeredBy(t, away).Await(t.Context(), "last", nil)
			return doctest.Told(err)
		})},
		"Its wait for a lost answer to `run`": {Try: doctest.Outwaiting(lastPause, func(t *testing.T) string {
			_, err := service.StartRun.Call(t.Context(), answeredBy(t, away), service.StartRequest{})
			return doctest.Told(err)
		})},
		"Its wait for an interrupted run to be resumed": {Try: doctest.Outwaiting(time.Second, func(t *testing.T) (said string) {
			status := "running"
			c := answeredBy(t, func() (answer string, _ error) {
				answer, status = `{"status":"`+status+`"}`, "interrupted"
				return answer, nil
			})
			c.opts.Warn = func(err error) { said = doctest.Told(err) }
			run, err := c.Await(t.Context(), "last", nil)
			require.NoError(t, err)
			require.EqualValues(t, "interrupted", run.Status)
			return said
		})},
	}.Test(t)
}

// inMemory stands for a server without a socket, which lets the clock skip.
type inMemory func() (string, error)

func (answer inMemory) RoundTrip(*http.Request) (*http.Response, error) {
	text, err := answer()
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(text))}, nil
}

func answeredBy(t *testing.T, server inMemory) *Client {
	c, err := New(Options{URL: "https://remit.example", Token: "token"})
	require.NoError(t, err)
	c.at.http.Transport = server
	return c
}
