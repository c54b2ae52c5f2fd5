package main

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnAsideNeverFollowsTheResult(t *testing.T) {
	for work, want := range map[time.Duration][]string{
		time.Second:     {"result"},
		3 * time.Second: {"aside", "result"},
		time.Hour:       {"aside", "result"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var lines []string
			due, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			end := aside(due, func() {
				time.Sleep(time.Minute) // a slow terminal
				lines = append(lines, "aside")
			})
			time.Sleep(work)
			end()
			lines = append(lines, "result")
			time.Sleep(time.Hour)
			assert.Equal(t, want, lines, work)
		})
	}
}
