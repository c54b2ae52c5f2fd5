package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/record/index"
	"github.com/remit/remit/internal/service"
)

func (r *rig) stored(run string) (all []frame) {
	require.NoError(r.t, r.app.Record(run).Events(r.t.Context(), func(e event.Event) error {
		line, err := e.MarshalJSON()
		all = append(all, frame{id: e.Cursor.String(), data: string(line)})
		return err
	}))
	return all
}

func TestAStreamResumesExactlyAfterAnyEvent(t *testing.T) {
	r := newRig(t)
	id := r.begin(`{"objective":"review"}`)
	other := r.begin(`{"objective":"review"}`)
	var got []frame
	for last := (frame{}); !strings.Contains(last.data, `"type":"run/sealed"`); {
		next, hangUp := r.frames("/runs/"+id+"/events", "Last-Event-ID", last.id)
		last = next()
		hangUp()
		require.NotEmpty(t, last.id, last.data)
		got = append(got, last)
	}
	assert.Equal(t, r.stored(id), got)

	next, _ := r.frames("/runs/"+id+"/events", "Last-Event-ID", got[len(got)-1].id)
	r.do("POST /runs/"+id+"/resume", `{"message":"More."}`)
	assert.Contains(t, next().data, `"type":"run/resumed"`, "a stream outlasts the run's rest")
	for _, cursor := range []string{"x", "0-0", "999999-0", "1-99", "1--1", r.stored(other)[0].id} {
		assert.Equal(t, "400 cursor_invalid", r.do("GET /runs/"+id+"/events", "", "Last-Event-ID", cursor).refusal(), cursor)
	}
}

func TestAClientThatDoesNotReadHoldsUpNothing(t *testing.T) {
	r := newRig(t)
	id, release := r.waitingAt("flood")
	for range 2 {
		r.frames("/runs/" + id + "/events")
		r.frames("/notices")
	}
	release()
	assert.Equal(t, "Flooded.", r.atRest(id).Result)
}

func TestAStopEndsTheStreamsAndLeavesTheRunToResume(t *testing.T) {
	r := newRig(t)
	id, _ := r.waiting()
	next, _ := r.frames("/runs/" + id + "/events")
	r.stop()
	var last frame
	for f := next(); f.data != ""; f = next() {
		last = f
	}
	assert.Empty(t, last.event, "it is no error")
	r.start()
	assert.Equal(t, audit.Interrupted, decoded[audit.Run](r, r.do("GET /runs/"+id, "")).Status)
	assert.Contains(t, string(r.do("GET /runs/"+id+"/plan", "").body), `"action":"continue"`)
	r.do("POST /runs/"+id+"/resume", "")
	assert.Equal(t, "Waited.", r.atRest(id).Result)
}

func TestOneKeyStartsOneRun(t *testing.T) {
	r := newRig(t)
	const body = `{"objective":"review"}`
	key, answers := []string{"Idempotency-Key", "k"}, make([]answer, 8)
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() { answers[i] = r.do("POST /runs", body, key...) })
	}
	callers.Wait()
	id, fresh := decoded[audit.Run](r, answers[0]).ID, 0
	for _, a := range answers {
		if assert.Equal(t, id, decoded[audit.Run](r, a).ID); a.status == http.StatusCreated {
			fresh++
		}
	}
	assert.Equal(t, 1, fresh)
	r.atRest(id)

	r.stop()
	r.start()
	assert.Equal(t, id, r.begin(`{ "objective": "review" }`, key...))
	assert.Equal(t, "422 idempotency_key_reused", r.do("POST /runs", `{"objective":"other"}`, key...).refusal())
	assert.Len(t, decoded[[]audit.Run](r, r.do("GET /runs", "")), 1)
	assert.NotEqual(t, id, r.begin(body, append(key, as(r.token("o", access.Operator))...)...), "a key is one token's")
}

var nextLink = regexp.MustCompile(`^<` + prefix + `(.*)>; rel="next"$`)

func (r *rig) pages(path string) (all []answer) {
	for {
		all = append(all, r.do("GET "+path, ""))
		link := nextLink.FindStringSubmatch(all[len(all)-1].header.Get("Link"))
		if link == nil {
			return all
		}
		path = link[1]
	}
}

func TestListsArePaged(t *testing.T) {
	r := newRig(t)
	var read []string
	for range 5 {
		read = append(read, r.atRest(r.begin(`{"objective":"read","agent":"reader"}`)).ID)
		r.atRest(r.begin(`{"objective":"unplayed"}`))
	}
	slices.Reverse(read)
	for _, query := range []string{"q=ALPHA+read", "status=completed"} {
		var got []string
		pages := r.pages("/runs?limit=2&" + query)
		for _, page := range pages {
			for _, run := range decoded[[]audit.Run](r, page) {
				got = append(got, run.ID)
			}
		}
		assert.Equal(t, read, got)
		assert.Len(t, pages, 3)
	}

	whole := r.do("GET /skills", "")
	var paged service.SkillList
	for _, page := range r.pages("/skills?limit=5") {
		paged.Skills = append(paged.Skills, decoded[service.SkillList](r, page).Skills...)
	}
	assert.Equal(t, decoded[service.SkillList](r, whole), paged)
	assert.Equal(t, fmt.Sprint(len(paged.Skills)), whole.header.Get("X-Total-Count"))
}

func TestATranscriptIsTheLogFromAnyPlace(t *testing.T) {
	r := newRig(t)
	long := strings.Repeat("é", 50_000)
	run := r.reviewed()
	r.do("POST /runs/last/delegations/1/message", fmt.Sprintf(`{"text":%q}`, long))
	r.atRest(run.ID)
	stored, worker := r.stored(run.ID), run.Delegations[0].SessionID
	page := func(query string) index.Transcript {
		return decoded[index.Transcript](r, r.do("GET /runs/last/transcript?"+query, ""))
	}
	check := func() {
		for _, session := range []string{"", worker} {
			want := slices.DeleteFunc(slices.Clone(stored), func(f frame) bool { return !strings.Contains(f.data, `"session":"`+session) })
			for from := 1; from <= len(want)+1; from++ {
				got := page(fmt.Sprintf("session=%s&from=%d&limit=3", session, from))
				require.Equal(t, len(want), got.Total)
				require.Equal(t, stored[len(stored)-1].id, got.Cursor)
				require.Len(t, got.Entries, min(3, len(want)-from+1))
				for i, e := range got.Entries {
					require.Equal(t, []any{from + i, want[from-1+i].id}, []any{e.N, e.Cursor})
				}
			}
			assert.Equal(t, len(want)-1, page("limit=2&session=" + session).Entries[0].N, "the default is the last page")
		}
	}
	check()
	r.stop()
	require.NoError(t, os.RemoveAll(filepath.Join(r.home, "index")))
	r.start()
	check()

	entries := page("session=" + worker).Entries
	clipped := entries[slices.IndexFunc(entries, func(e index.Entry) bool { return e.Clipped && e.Type == "user/message" })]
	var short, whole event.UserMessage
	require.NoError(t, json.Unmarshal(clipped.Data, &short))
	assert.Equal(t, long[:16<<10], short.Text)
	require.NoError(t, json.Unmarshal(decoded[index.Entry](r, r.do(fmt.Sprintf("GET /runs/last/sessions/%s/events/%d", worker, clipped.Seq), "")).Data, &whole))
	assert.Equal(t, long, whole.Text)
	command := entries[slices.IndexFunc(entries, func(e index.Entry) bool { return strings.Contains(string(e.Data), `"output":"`) })]
	assert.Len(t, r.do(fmt.Sprintf("GET /runs/last/sessions/%s/events/%d/output", worker, command.Seq), "").body, 200_000)
}

func TestADamagedRunIsAnErrorOnEveryRoute(t *testing.T) {
	r := newRig(t)
	id := r.reviewed().ID
	r.stop()
	require.NoError(t, os.RemoveAll(filepath.Join(r.home, "log/copy/REMIT_EVENTS"))) // so that it cannot be repaired
	block := filepath.Join(r.home, "log/jetstream/$G/streams/REMIT_EVENTS/msgs/1.blk")
	content, err := os.ReadFile(block)
	require.NoError(t, err)
	r.write(block, strings.Replace(string(content), `"text":"Read."`, `"text":"Reap."`, 1))
	r.start()
	for _, path := range []string{"", "/events", "/transcript", "/export", "/replay", "/delegations/1"} {
		assert.Equal(t, "500 log_corrupt", r.do("GET /runs/"+id+path, "").refusal(), path)
	}
	assert.False(t, decoded[audit.Verification](r, r.do("GET /runs/"+id+"/verify", "")).OK)
}

func TestChangesReachListenersWithoutBodies(t *testing.T) {
	r := newRig(t)
	for !strings.Contains(string(r.do("GET //metrics", "").body), `remit_library_notices_total{type="skills.listed"} 1`) {
		require.NoError(t, t.Context().Err())
	}
	next, _ := r.frames("/notices")
	r.skill("beta")
	notice := next().data
	assert.Contains(t, notice, `"type":"skills.changed"`)
	assert.Contains(t, notice, `"added":["beta"]`)
	assert.NotContains(t, notice, "Body of")

	r.write(filepath.Join(r.home, "config.yaml"), "workres: 2\n")
	assert.Contains(t, next().data, "skills.reload_failed")
	listed := decoded[service.SkillList](r, r.do("GET /skills", ""))
	assert.Equal(t, "beta", listed.Skills[1].Name, "the last good catalog is served")
	assert.Equal(t, "yaml_invalid", listed.Warnings[0].Code)
	require.NoError(t, os.Remove(filepath.Join(r.home, "config.yaml")))

	id := r.reviewed().ID
	for notice = next().data; !strings.Contains(notice, "runs.changed"); notice = next().data {
		require.NotEmpty(t, notice)
	}
	assert.Contains(t, notice, id)
	metrics := string(r.do("GET //metrics", "", "Authorization", "").body)
	assert.Contains(t, metrics, `remit_http_requests_total{route="POST /api/v1/runs",status="201"} 1`)
	assert.Contains(t, metrics, "remit_event_streams 1")
	assert.NotContains(t, metrics, id)
	assert.JSONEq(t, `{"status":"ok"}`, string(r.do("GET //healthz", "", "Authorization", "").body))
}

func TestAwaitAnswersAtTheEndOrWhenItsTimeIsUp(t *testing.T) {
	r := newRig(t)
	id, release := r.waiting()
	await := "GET /runs/" + id + "/await"
	assert.Equal(t, audit.Running, decoded[audit.Run](r, r.do(await+"?timeout_s=1", "")).Status)
	assert.Equal(t, "404 delegation_not_found", r.do(await+"?delegation=9", "").refusal())
	assert.Equal(t, "400 request_invalid", r.do(await+"?timeout_s=0", "").refusal())

	release()
	assert.Equal(t, audit.Completed, decoded[audit.Run](r, r.do(await+"?delegation=1", "")).Delegations[0].Status)
	assert.Equal(t, audit.Completed, decoded[audit.Run](r, r.do(await, "")).Status)
}
