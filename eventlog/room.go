package eventlog

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// A disk that fills stops commands first, at disk.Space's Floor. At a quarter of that, runs take no
// further step. What is left, and a reserve that the holder gives up, is for stopping and removing.

// furthers are the events with which a run goes on, as opposed to those with which it ends.
var furthers = []event.Type{event.RunStarted{}.Type(), event.AssistantMessage{}.Type(), event.ToolCall{}.Type()}

func (l inHome) room(events []event.Event, objectBytes int) error {
	if objectBytes <= chunkSize && (l.hasPlenty() || !slices.ContainsFunc(events, func(e event.Event) bool { return slices.Contains(furthers, e.Type) })) {
		return nil
	}
	if space := disk.SpaceOf(l.home.store()); space.Free-2*int64(objectBytes) < space.Floor/4 { // an object is stored twice
		return l.home.noRoom()
	}
	return nil
}

// hasPlenty spares most commits a look at a disk that had gigabytes free a moment ago.
func (l *Log) hasPlenty() bool {
	now := time.Now()
	if seen := l.plenty.Load(); seen != nil && now.Sub(*seen) < 50*time.Millisecond {
		return true
	}
	if disk.SpaceOf(l.home.store()).Free < 4<<30 {
		return false
	}
	l.plenty.Store(new(now))
	return true
}

func (*Cluster) room([]event.Event, int) error { return nil }

// keepRoom sets the reserve aside while there is plenty, and gives it up when there is little else.
func (h home) keepRoom() {
	path, space := h.path("tmp", "reserve"), disk.SpaceOf(h.store())
	if size := space.Floor / 16; space.Free < max(size, 2*maxMessage) {
		_ = os.Remove(path) // it may be gone already
	} else if _, absent := os.Lstat(path); absent != nil && space.Free > space.Floor {
		_ = disk.Allocate(path, size) // the next call tries again
	}
}

// full tries it, since root may use more than a disk calls free.
func (h home) full() bool {
	if disk.SpaceOf(h.store()).Free >= maxMessage {
		return false
	}
	probe := h.path("tmp", "probe-"+rand.Text())
	defer func() { _ = os.Remove(probe) }() // Allocate leaves none if it fails
	return disk.Allocate(probe, maxMessage) != nil
}

func (h home) noRoom() error {
	return fault.From(fmt.Errorf("cannot write to the log in %s: %w", h.store(), syscall.ENOSPC))
}

// isFull also knows the server's errors, which are only words.
func isFull(err error) bool {
	return err != nil && (errors.Is(err, syscall.ENOSPC) || strings.Contains(err.Error(), syscall.ENOSPC.Error()) || strings.Contains(err.Error(), syscall.EDQUOT.Error()))
}

// explain recognises a full disk. The server shuts JetStream down at one, which to other processes looks like any outage.
func (h home) explain(err *fault.Error) error {
	if h.full() || isFull(err) {
		return h.noRoom()
	}
	return err
}
