package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/model/modeltest"
)

// servedHome is a server in this process, until the test ends.
type servedHome struct {
	*user
	t           *testing.T
	base, token string
	// stop returns once the server has.
	stop func()
}

func serveHome(t *testing.T, u *user) *servedHome {
	s := &servedHome{user: u, t: t}
	printed, stdout := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan int)
	go func() {
		status := u.cli(u.home, stdout, io.Discard).main(ctx, []string{"serve", "--listen", "0", "--workspace", u.workspace})
		_ = stdout.Close()
		ended <- status
	}()
	s.stop = sync.OnceFunc(func() {
		cancel()
		_ = printed.Close()
		assert.Zero(t, <-ended)
	})
	t.Cleanup(s.stop)
	for lines := bufio.NewScanner(printed); s.token == "" && lines.Scan(); {
		s.base, s.token, _ = strings.Cut(lines.Text(), "/#token=")
	}
	return s
}

// ask gives the text of a refusal. Of any other answer it gives the header Link, and leaves the rest open until the test ends.
func (s *servedHome) ask(ctx context.Context, method, route string, body *io.SectionReader) string {
	req, err := http.NewRequestWithContext(ctx, method, s.base+"/api/v1"+route, http.NoBody)
	require.NoError(s.t, err)
	if body != nil {
		req.Body, req.ContentLength = io.NopCloser(body), body.Size()
		req.Header.Set("Expect", "100-continue") // as curl does
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	reply, err := http.DefaultClient.Do(req)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = reply.Body.Close() })
	if reply.StatusCode < http.StatusBadRequest {
		return reply.Header.Get("Link")
	}
	text, err := io.ReadAll(reply.Body)
	require.NoError(s.t, err)
	return string(text)
}

func bodyOf(route string) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		s, path := serveHome(t, player(t)), filepath.Join(t.TempDir(), "body")
		sparse(t, path, n)
		return func(ctx context.Context) string {
			file, err := os.Open(path)
			require.NoError(t, err)
			defer file.Close()
			body := io.NewSectionReader(file, 0, int64(n))
			said := s.ask(ctx, http.MethodPost, route, body)
			sent, _ := body.Seek(0, io.SeekCurrent)
			assert.Zero(t, sent, "its stated length is enough to refuse it")
			return said
		}
	}
}

func streamsOf(t *testing.T, n int) doctest.Step {
	s := serveHome(t, player(t))
	return func(ctx context.Context) (said string) {
		for range n {
			said += s.ask(ctx, http.MethodGet, "/notices", nil)
		}
		return said
	}
}

// pageOf asks for a page of a list, once fill has added to it.
func pageOf(t *testing.T, route string, fill func(*user)) doctest.Step {
	u := player(t, modeltest.Say("Done."))
	fill(u)
	s := serveHome(t, u)
	return func(ctx context.Context) string { return s.ask(ctx, http.MethodGet, route, nil) }
}

func withRuns(t *testing.T, n int) func(*user) {
	return func(u *user) {
		for i := range n {
			u.typing("import", write(t, filepath.Join(t.TempDir(), "session.jsonl"), fmt.Sprintf(logHeader, i, "")))(t.Context())
		}
	}
}

func withSkills(t *testing.T, n int) func(*user) {
	return func(u *user) {
		for i := range n {
			write(t, filepath.Join(u.home, "skills", fmt.Sprint("s", i), "SKILL.md"), fmt.Sprintf("---\nname: s%d\ndescription: Big.\n---\n", i))
		}
	}
}

func skillsPage(t *testing.T, n int) doctest.Step {
	return pageOf(t, "/skills", func(u *user) {
		builtin := parse[struct{ Skills []any }](t, u.in(u.home, "skills", "ls", "--json").stdout)
		withSkills(t, n-len(builtin.Skills))(u)
	})
}

func hitsOf(t *testing.T, n int) doctest.Step {
	u := player(t)
	withSkills(t, n)(u)
	s := serveHome(t, u)
	return func(ctx context.Context) string {
		said := u.typing("skills", "search", "big", "--limit", "0", "--json", "--server", s.base+"/#token="+s.token)(ctx)
		hits, warning, _ := strings.Cut(said, "warning")
		require.Len(t, parse[struct{ Skills []any }](t, hits).Skills, n-1)
		return warning
	}
}

// stopping stops a server that waits for the body of a request.
func stopping(t *testing.T, n int) doctest.Step {
	s := serveHome(t, player(t))
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.base, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n", s.token)
	status, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, status, "100 Continue")
	return func(context.Context) string {
		began := time.Now()
		s.stop()
		assert.GreaterOrEqual(t, time.Since(began), time.Duration(n-1)*time.Second)
		_, err := io.ReadAll(conn)
		require.NoError(t, err)
		return "They are dropped"
	}
}
