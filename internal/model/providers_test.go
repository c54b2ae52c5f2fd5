package model_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/model/provider"
)

// api is what the tests in this file need to know of one: they hold for both.
type api struct {
	name, urlSetting, keySetting string
	thoughts                     []model.Reasoning
	extra                        string
	half, rest                   string // of a stream
}

var providers = []api{
	{
		name: "openai", urlSetting: "OPENAI_BASE_URL", keySetting: "OPENAI_API_KEY",
		thoughts: []model.Reasoning{{Kind: "reasoning_content"}, {Kind: "reasoning", Text: " is a < b?\n"}},
		extra:    `{"extra_content":{"google":{"thought_signature":"c2ln+/=="}}}`,
		half:     `data: {"choices":[{"delta":{"content":"ok"}}]}` + "\n\n",
		rest:     `data: {"choices":[{"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n",
	},
	{
		name: "anthropic", urlSetting: "ANTHROPIC_BASE_URL", keySetting: "ANTHROPIC_API_KEY",
		thoughts: []model.Reasoning{
			{Kind: "thinking", Text: " is a < b?\n", Signature: "c2ln+/=="},
			{Kind: "redacted_thinking", Signature: "b3BhcXVl", Position: 1},
			{Kind: "thinking", Signature: "ZW1wdHk=", Position: 4},
		},
		half: `data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":"ok"}}` + "\n\n",
		rest: `data: {"type":"message_stop"}` + "\n\n",
	},
}

func eachProvider(t *testing.T, test func(*testing.T, api)) {
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) { test(t, p) })
	}
}

func (p api) open(getenv func(string) string) (model.Client, error) {
	return provider.Open(model.Settings{Provider: p.name, Name: "small"}, getenv)
}

func (p api) client(t testing.TB, pairs ...string) model.Client {
	env := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		env[key] = value
	}
	require.Contains(t, env[p.urlSetting], "127.0.0.1")
	client, err := p.open(func(key string) string { return env[key] })
	require.NoError(t, err)
	return client
}

func (p api) strict(t testing.TB, reply func(model.Request) (model.Reply, error)) (model.Client, *modeltest.Server) {
	server := modeltest.Start(p.name, reply)
	t.Cleanup(server.Close)
	return p.client(t, server.Env()...), server
}

func (p api) at(t testing.TB, url string, more ...string) model.Client {
	return p.client(t, append(more, p.urlSetting+"="+url+"/v1", p.keySetting+"="+modeltest.Key)...)
}

func (p api) serve(t testing.TB, handler http.HandlerFunc, more ...string) model.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return p.at(t, server.URL, more...)
}

func (p api) request(messages ...model.Message) model.Request {
	if messages == nil {
		messages = []model.Message{{Role: model.RoleUser, Text: "look"}}
	}
	return model.Request{
		Settings: model.Settings{Provider: p.name, Name: "small", MaxOutputTokens: 900, ReasoningEffort: "low"},
		System:   "You review code.",
		Tools:    []model.Tool{{Name: "exec", Description: "Runs.", Parameters: json.RawMessage(`{"type":"object","properties":{"z":{},"a":{}}}`)}},
		Messages: messages,
	}
}

func sayOK(model.Request) (model.Reply, error) { return model.Reply{Text: "ok"}, nil }

func noRetry(r model.Retry) error { return fmt.Errorf("retried after %s", r.Message) }

func TestAReplyGoesBackUnchangedAfterBeingStored(t *testing.T) {
	eachProvider(t, func(t *testing.T, p api) {
		given := model.Reply{
			Text: "Listing “日本語” first.", Reasoning: p.thoughts, Stop: model.StopDone,
			Calls: []model.Call{
				{ID: "a1", Name: "exec", Arguments: `{"z":"ls -l","a":12345678901234567890}`, Extra: p.extra},
				{ID: "a2", Name: "exec", Arguments: `{}`},
			},
			Usage: &model.Usage{Input: 11, Output: 22, CacheRead: 300, CacheWrite: 40},
		}
		client, server := p.strict(t, func(model.Request) (model.Reply, error) { return given, nil })
		req := p.request(model.Message{Role: model.RoleUser, Text: "catalog"}, model.Message{Role: model.RoleUser, Text: "task"})
		reply, err := client.Complete(t.Context(), req)
		require.NoError(t, err)
		require.Equal(t, given, reply)

		stored, err := json.Marshal(model.Message{Role: model.RoleAssistant, Text: reply.Text, Reasoning: reply.Reasoning, Calls: reply.Calls})
		require.NoError(t, err)
		var resumed model.Message
		require.NoError(t, json.Unmarshal(stored, &resumed))
		req.Messages = append(req.Messages, resumed,
			model.Message{Role: model.RoleTool, CallID: "a1", Text: "main.go"},
			model.Message{Role: model.RoleTool, CallID: "a2", Text: "nothing"},
			model.Message{Role: model.RoleUser, Text: "hurry"})
		_, err = p.client(t, server.Env()...).Complete(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, req, server.Requests()[1])
	})
}

func TestARepeatedIDPairsWithItsOwnResult(t *testing.T) {
	eachProvider(t, func(t *testing.T, p api) {
		client, server := p.strict(t, sayOK)
		req := p.request()
		for _, step := range []string{"first", "second"} {
			req.Messages = append(req.Messages,
				model.Message{Role: model.RoleAssistant, Calls: []model.Call{{ID: "call_0", Name: "exec", Arguments: step}}},
				model.Message{Role: model.RoleTool, CallID: "call_0", Text: step})
		}
		_, err := client.Complete(t.Context(), req)
		require.NoError(t, err)
		sent := server.Requests()[0].Messages
		assert.Equal(t, model.Call{ID: "call_0", Name: "exec", Arguments: "{}"}, sent[1].Calls[0])
		assert.Equal(t, model.Message{Role: model.RoleTool, CallID: "call_0", Text: "first"}, sent[2])
		assert.Equal(t, model.Message{Role: model.RoleTool, CallID: sent[3].Calls[0].ID, Text: "second"}, sent[4])
	})
}

func TestAnyHistoryMakesAValidRequestWithAStablePrefix(t *testing.T) {
	text := rapid.SampledFrom([]string{"", " \n", "words", "bad \xff byte", "\x00"})
	call := rapid.Custom(func(t *rapid.T) model.Call {
		return model.Call{
			ID:        rapid.SampledFrom([]string{"", " ", "a", "call00001", "call00002", "functions.exec:0", strings.Repeat("x", 70)}).Draw(t, "id"),
			Name:      rapid.SampledFrom([]string{"", "exec", "web.get", "工具", strings.Repeat("n", 70)}).Draw(t, "name"),
			Arguments: rapid.SampledFrom([]string{"", "null", "[1]", `{"a":`, `{"a":1}`, ` {"a":"\ud83d"} `, "{\"a\":\"\xff\"}", "{}{}"}).Draw(t, "arguments"),
			Extra:     rapid.SampledFrom([]string{"", "not JSON", `{"id":7,"a.b":1}`}).Draw(t, "extra"),
		}
	})
	message := rapid.Custom(func(t *rapid.T) model.Message {
		m := model.Message{Role: rapid.SampledFrom([]model.Role{model.RoleUser, model.RoleAssistant, model.RoleTool}).Draw(t, "role"), Text: text.Draw(t, "text")}
		if m.Role == model.RoleAssistant {
			m.Calls = rapid.SliceOfN(call, 0, 3).Draw(t, "calls")
			m.Reasoning = rapid.SampledFrom([][]model.Reasoning{nil, {{Kind: "unknown"}}, {{Kind: "text", Text: " ", Position: 9}}}).Draw(t, "reasoning")
		}
		return m
	})
	eachProvider(t, func(t *testing.T, p api) {
		client, server := p.strict(t, sayOK)
		rapid.Check(t, func(t *rapid.T) {
			req := p.request()
			req.System = text.Draw(t, "system")
			req.Tools = append(req.Tools, model.Tool{Name: "web.get"}, model.Tool{Name: "web_get"})
			send := func(history []model.Message) []model.Message {
				req.Messages = history
				before := fmt.Sprint(req)
				_, err := client.Complete(t.Context(), req)
				require.NoError(t, err)
				require.Equal(t, before, fmt.Sprint(req), "the request was changed")
				requests := server.Requests()
				return requests[len(requests)-1].Messages
			}
			history := rapid.SliceOfN(message, 0, 8).Draw(t, "history")
			first := send(history)
			history = append(history, model.Message{Role: model.RoleAssistant, Calls: []model.Call{call.Draw(t, "next")}})
			require.Equal(t, first, send(history)[:len(first)])
		})
	})
}

func TestAToolWithAnIllegalNameIsCalledByItsOwn(t *testing.T) {
	eachProvider(t, func(t *testing.T, p api) {
		client, _ := p.strict(t, func(req model.Request) (model.Reply, error) {
			return model.Reply{Calls: []model.Call{{ID: "a", Name: req.Tools[0].Name}, {ID: "b", Name: req.Tools[1].Name}}}, nil
		})
		req := p.request()
		req.Tools = []model.Tool{{Name: "tracker/file"}, {Name: "tracker_file"}}
		reply, err := client.Complete(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, "tracker/file", reply.Calls[0].Name)
		assert.Equal(t, "tracker_file", reply.Calls[1].Name)
		assert.Nil(t, reply.Usage, "the server reported none")
	})
}

func TestAskGetsPastABusyServerAndABrokenStream(t *testing.T) {
	eachProvider(t, func(t *testing.T, p api) {
		failures := []error{modeltest.Status(429), modeltest.Status(529), modeltest.ErrCut, nil}
		var asked atomic.Int32
		client, _ := p.strict(t, func(model.Request) (model.Reply, error) {
			n := asked.Add(1)
			return model.Reply{Text: fmt.Sprint("attempt ", n)}, failures[n-1]
		})
		var codes []string
		reply, err := model.Ask(t.Context(), client, p.request(), func(r model.Retry) error {
			codes = append(codes, r.Code)
			return nil
		})
		require.NoError(t, err)
		assert.Equal(t, "attempt 4", reply.Text)
		assert.Equal(t, []string{"model_rate_limited", "model_unavailable", "model_unavailable"}, codes)
	})
}

func TestWhatASettingCanMendFailsAtOnce(t *testing.T) {
	eachProvider(t, func(t *testing.T, p api) {
		fails := func(client model.Client, code, names string) {
			t.Helper()
			_, err := model.Ask(t.Context(), client, p.request(), noRetry)
			require.ErrorAs(t, err, new(*fault.Error))
			assert.Equal(t, code, fault.Code(err), err)
			assert.Contains(t, fault.From(err).Hint, names)
			assert.NotContains(t, fault.From(err).Text(), "hunter2")
		}
		client, server := p.strict(t, func(model.Request) (model.Reply, error) { return model.Reply{}, modeltest.Status(404) })
		fails(client, "model_not_found", "--model")
		fails(p.client(t, server.Env()[0], p.keySetting+"=sk-hunter2-wrong"), "model_auth_failed", p.keySetting)
		assert.Contains(t, server.Rejections()[0], "hunter2", "the server did echo the key")

		fails(p.serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "\n<!doctype html><title>Sign in</title>") }),
			"model_request_rejected", p.urlSetting)

		plain := httptest.NewServer(http.NotFoundHandler())
		address := "me:hunter2@" + plain.Listener.Addr().String()
		fails(p.at(t, "https://"+address), "model_unreachable", p.urlSetting)
		plain.Close()
		fails(p.at(t, "http://"+address), "model_unreachable", p.urlSetting)

		_, err := p.open(func(string) string { return "" })
		assert.Equal(t, "model_key_missing", fault.Code(err))
		assert.ErrorContains(t, err, p.keySetting)
	})
}

func TestTheKeyDoesNotFollowARedirect(t *testing.T) {
	eachProvider(t, func(t *testing.T, p api) {
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
		defer other.Close()
		client := p.serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP)
		_, err := model.Ask(t.Context(), client, p.request(), noRetry)
		assert.Equal(t, "model_request_rejected", fault.Code(err))
	})
}

func TestTheProcessEnvironmentIsNotRead(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: ambient")
	eachProvider(t, func(t *testing.T, p api) {
		_, err := p.serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.NotContains(t, fmt.Sprint(r.Header), "ambient")
			fmt.Fprint(w, p.half, p.rest)
		}).Complete(t.Context(), p.request())
		require.NoError(t, err)
	})
}

func TestHalfAReplyIsNeverAReply(t *testing.T) {
	eachProvider(t, func(t *testing.T, p api) {
		for name, end := range map[string]func(http.ResponseWriter, *http.Request){
			"a clean end": func(http.ResponseWriter, *http.Request) {},
			"a cut event": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, p.rest[:20]) },
			"a reset":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			"a stall":     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
			"an error": func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(w, `data: {"error":{"message":"GPU lost"}}`, "\n\n", p.rest)
			},
		} {
			client := p.serve(t, func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, p.half)
				w.(http.Flusher).Flush()
				end(w, r)
			}, "REMIT_MODEL_IDLE_TIMEOUT=200ms")
			reply, err := client.Complete(t.Context(), p.request())
			assert.ErrorAs(t, err, new(*model.Transient), name)
			assert.Equal(t, "model_unavailable", fault.Code(err), name)
			assert.Zero(t, reply, name)
		}
	})
}

func TestCancellingEndsAStream(t *testing.T) {
	eachProvider(t, func(t *testing.T, p api) {
		ctx, cancel := context.WithCancel(t.Context())
		client := p.serve(t, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, p.half)
			w.(http.Flusher).Flush()
			cancel()
			<-r.Context().Done()
		})
		_, err := model.Ask(ctx, client, p.request(), noRetry)
		assert.Equal(t, context.Canceled, err)
	})
}

func TestAnEndlessReplyIsDropped(t *testing.T) {
	eachProvider(t, func(t *testing.T, p api) {
		event := strings.Replace(p.half, `"ok"`, `"`+strings.Repeat("a", 1<<18)+`"`, 1)
		client := p.serve(t, func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				fmt.Fprint(w, event)
			}
		})
		_, err := model.Ask(t.Context(), client, p.request(), noRetry)
		assert.Equal(t, "model_reply_truncated", fault.Code(err))
	})
}

func TestClientsShareConnections(t *testing.T) {
	const sessions, steps = 40, 5
	eachProvider(t, func(t *testing.T, p api) {
		var opened atomic.Int32
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, p.half, p.rest) }))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				opened.Add(1)
			}
		}
		server.Start()
		defer server.Close()
		for range steps {
			var wg sync.WaitGroup
			for range sessions {
				client := p.at(t, server.URL)
				wg.Go(func() {
					_, err := client.Complete(t.Context(), p.request())
					assert.NoError(t, err)
				})
			}
			wg.Wait()
		}
		assert.LessOrEqual(t, int(opened.Load()), 2*sessions)
	})
}

// BenchmarkStep is one request over loopback, with 20 steps of 2 KB behind it.
func BenchmarkStep(b *testing.B) {
	for _, p := range providers {
		b.Run(p.name, func(b *testing.B) {
			client := p.serve(b, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, p.half, p.rest) })
			req := p.request()
			for i := range 20 {
				req.Messages = append(req.Messages,
					model.Message{Role: model.RoleAssistant, Calls: []model.Call{{ID: fmt.Sprint("c", i), Name: "exec", Arguments: `{"z":"ls"}`}}},
					model.Message{Role: model.RoleTool, Text: strings.Repeat("a line of some code\n", 100)})
			}
			for b.Loop() {
				_, err := client.Complete(b.Context(), req)
				require.NoError(b, err)
			}
		})
	}
}
