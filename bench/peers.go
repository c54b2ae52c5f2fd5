//go:build !nopeers

package main

import (
	"crypto/rand"

	"golang.org/x/sync/errgroup"
)

// peerReply is the first half of an agent step, as a peer records it.
func peerReply(step int) string {
	if step == agentSteps {
		return lastReply
	}
	return readArguments(step)
}

func inParallel(n, together int, session func(id string) error) error {
	var group errgroup.Group
	group.SetLimit(together)
	for range n {
		group.Go(func() error { return session(rand.Text()) })
	}
	return group.Wait()
}
