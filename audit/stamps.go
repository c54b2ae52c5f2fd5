package audit

import (
	"encoding/base64"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/stamp"
)

// Stamp is an authority's word that a seal, and so all before it, existed by some time.
type Stamp struct {
	Seal      uint64    `json:"seal"` // its seq
	Time      time.Time `json:"time"`
	Authority string    `json:"authority"`
	// Certificate is the SHA-256 of the authority's. Trusted is set once it has been pinned.
	Certificate string `json:"certificate"`
	Trusted     bool   `json:"trusted,omitempty"`

	token stamp.Token
}

func (v *verifier) checkStamp(e event.Event, d event.RunStamped) error {
	raw, err := base64.StdEncoding.DecodeString(d.Token)
	var token stamp.Token
	if err == nil {
		token, err = stamp.Check(raw, v.seals[d.Seal])
	}
	if err != nil {
		return flawed("it is no time stamp of the seal that it names: %v", err)
	}
	v.Stamps = append(v.Stamps, Stamp{Seal: d.Seal, Time: token.Time, Authority: token.Signer.Subject.String(), Certificate: event.Digest(token.Signer.Raw), token: token})
	v.Unstamped = d.Seal != e.Seq-1
	return nil
}

// PinAuthority checks that the record has a stamp, and that each is by an authority under the certificates in a PEM file.
func (v *Verification) PinAuthority(file string) error {
	if len(v.Stamps) == 0 {
		return fault.New("stamp_untrusted", "run %.8s has no time stamp", v.Run).WithHint(`its sender adds one with "remit stamp"`)
	}
	for i, s := range v.Stamps {
		if s.token.Signer == nil {
			return fault.New("server_unsupported", "a stamp is pinned only in a home or an export").WithHint("export the run, and verify the file")
		} else if err := s.token.Under(file); err != nil {
			return err
		}
		v.Stamps[i].Trusted = true
	}
	return nil
}
