package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"sync"
)

// target is the sample's running service. sample/live-key.yaml lists its flaws and its decoys. It holds nothing real.
type target struct {
	passwords map[string]string
	sessions  sync.Map
}

type loan struct {
	ID     string `json:"id"`
	Member string `json:"member"`
	Title  string `json:"title"`
}

var loans = []loan{{"101", "ann", "A History of Tides"}, {"102", "bob", "Living with Debt"}}

const startPage = `<h1>Bookworm</h1><form action="/search"><input name="q"></form><a href="/shelf?name=new">New books</a> <a href="/openapi.json">API</a>
<form method="post" action="/login"><input name="name"><input name="password" type="password"></form><form method="post" action="/logout"></form>`

func (t *target) handler(description []byte) http.Handler {
	mux := http.NewServeMux()
	page := func(w http.ResponseWriter, text string) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, text)
	}
	signedIn := func(pattern string, answer func(w http.ResponseWriter, r *http.Request, member string) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var member, found any
			if cookie, err := r.Cookie("sid"); err == nil {
				member, _ = t.sessions.Load(cookie.Value)
			}
			if member == nil {
				http.Error(w, "sign in", http.StatusUnauthorized)
			} else if found = answer(w, r, member.(string)); found == nil {
				http.NotFound(w, r)
			} else {
				w.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(w).Encode(found)
			}
		})
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { page(w, startPage) })
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(description) })
	mux.HandleFunc("GET /search", func(w http.ResponseWriter, r *http.Request) { page(w, "<p>No book matches "+r.FormValue("q")) })
	mux.HandleFunc("GET /shelf", func(w http.ResponseWriter, r *http.Request) {
		page(w, "<p>The shelf "+html.EscapeString(r.FormValue("name"))+" is empty.")
	})
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if want := t.passwords[r.FormValue("name")]; want == "" || want != r.FormValue("password") {
			http.Error(w, "wrong name or password", http.StatusUnauthorized)
			return
		}
		id := rand.Text()
		t.sessions.Store(id, r.FormValue("name"))
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: id, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		http.Redirect(w, r, "/api/loans", http.StatusSeeOther)
	})
	mux.HandleFunc("POST /logout", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "sid", Path: "/", MaxAge: -1})
	})
	mux.HandleFunc("GET /api/overdue", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(loans) })
	signedIn("GET /api/loans", func(_ http.ResponseWriter, _ *http.Request, member string) any {
		return first(func(l loan) bool { return l.Member == member })
	})
	signedIn("GET /api/loans/{id}", func(_ http.ResponseWriter, r *http.Request, _ string) any {
		return first(func(l loan) bool { return l.ID == r.PathValue("id") })
	})
	signedIn("GET /api/members/{name}", func(_ http.ResponseWriter, r *http.Request, member string) any {
		if r.PathValue("name") != member {
			return nil
		}
		return map[string]string{"name": member, "email": member + "@bookworm.example"}
	})
	return mux
}

func first(fits func(loan) bool) any {
	for _, l := range loans {
		if fits(l) {
			return l
		}
	}
	return nil
}
