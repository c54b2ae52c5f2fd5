package runstate

import (
	"errors"
	"fmt"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// Check says why these events must not be the next commit, and leaves s as it was.
// It is stricter than Apply, which also reads what other programs and releases wrote.
func (s *State) Check(commit ...event.Data) error {
	// A trial on a clone would cost each commit as much as the run is long.
	before, touched := *s, map[int]Delegation{}
	defer func() {
		*s = before
		for i, d := range touched {
			s.Delegations[i] = d
		}
	}()
	for _, data := range commit {
		id, _ := subject(data)
		if i := event.DelegationNumber(id) - 1; i >= 0 && i < len(before.Delegations) {
			if _, kept := touched[i]; !kept {
				touched[i] = s.Delegations[i]
			}
		}
		err := s.untimely(data)
		if err == nil {
			_, err = s.Apply(time.Time{}, data)
		}
		if err != nil {
			return fmt.Errorf("run %.8s cannot take %s as event %d: %w", s.ID, data.Type(), s.Seq+1, err)
		}
	}
	if s.SealDue && len(commit) > 0 {
		return fmt.Errorf("run %.8s cannot finish without its seal", s.ID)
	}
	return nil
}

func (s *State) untimely(data event.Data) error {
	id, about := subject(data)
	d := s.Find(id)
	switch data := data.(type) {
	case event.RunSealed:
		return unless(s.SealDue, "the run has not just finished")
	case event.RunResumed, event.Amendment:
		return nil
	case event.RunCompleted, event.RunFailed, event.RunCancelled:
		if s.Working > 0 {
			return fmt.Errorf("%d delegations have not ended", s.Working)
		}
	case event.DelegationResumed:
		return errors.Join(unless(!s.Ended(), "the run has finished"), unless(d.Ended(), "its turn has not ended"))
	case event.DelegationFrozen:
		if d.Frozen.DelegationID != "" {
			return errors.New("it is frozen already")
		}
	case event.ApprovalDecided:
		if _, decided := d.Decision(data.Request); decided {
			return errors.New("that request has been answered")
		}
	}
	return errors.Join(unless(!s.Ended(), "the run has finished"), unless(!about || !d.Ended(), "its turn has ended"))
}

func unless(holds bool, why string) error {
	if holds {
		return nil
	}
	return errors.New(why)
}
