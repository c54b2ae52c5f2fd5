package eventlog

import (
	"sync"
)

// digestSet remembers the objects that this process has seen whole, so that a
// grant frozen again costs no reads.
type digestSet struct {
	mu      sync.Mutex
	digests map[string]bool
	epoch   uint64 // the gate's count of erasures, when this process last passed it
}

const maxRememberedObjects = 50_000

func (s *digestSet) now() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.epoch
}

func (s *digestSet) advance(epoch uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if epoch != s.epoch {
		s.epoch, s.digests = epoch, nil
	}
}

// add takes the epoch from before the object was seen, since it may have been erased meanwhile.
func (s *digestSet) add(digest string, epoch uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if epoch != s.epoch {
		return
	}
	if s.digests == nil || len(s.digests) >= maxRememberedObjects {
		s.digests = map[string]bool{}
	}
	s.digests[digest] = true
}

func (s *digestSet) remove(digest string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.digests, digest)
}

func (s *digestSet) has(digest string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.digests[digest]
}
