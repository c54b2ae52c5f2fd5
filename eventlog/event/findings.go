package event

// Claim is what an agent says is wrong.
type Claim struct {
	Title    string `json:"title"`
	Severity string `json:"severity" mask:"no"`
	Place    string `json:"place"`
	CWE      string `json:"cwe"`
	Remedy   string `json:"remedy"`
}

// FindingReported is a claim with its evidence, in the session that made it.
type FindingReported struct {
	Claim
	Detail string `json:"detail"`
	// Quote stands, byte for byte, in the text or the output of the tool/result whose seq is Result.
	Quote  string `json:"quote" mask:"no"`
	Result uint64 `json:"result"`
	// Tool and Arguments repeat the call which that result answers.
	Tool      string `json:"tool" mask:"no"`
	Arguments string `json:"arguments" mask:"no"`
}

// Type implements Data.
func (FindingReported) Type() Type { return "finding/reported" }
func init()                        { register[FindingReported]() }

// FindingJudged is an operator's word on a finding, in the control session.
type FindingJudged struct {
	FindingID string `json:"findingId" mask:"no"`
	Status    string `json:"status" mask:"no"` // "confirmed" or "dismissed"
	Note      string `json:"note"`
	Actor     string `json:"actor" mask:"no"`
	// Title and Place pin the finding, since its id comes from an order of sessions that no seal covers.
	Title string `json:"title" mask:"no"`
	Place string `json:"place" mask:"no"`
	// Signer is the fingerprint of the key that seals the run again, if that is another server's.
	Signer string `json:"signer,omitempty" mask:"no"`
}

// Type implements Data.
func (FindingJudged) Type() Type { return "finding/judged" }
func init()                      { register[FindingJudged](Control, Outside) }
