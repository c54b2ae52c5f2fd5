package event

// What an operator says of a run's findings and its report. Each is an Amendment.

// FindingJudged is an operator's word on a finding, in the control session.
type FindingJudged struct {
	FindingID string `json:"findingId" mask:"no"`
	Status    string `json:"status" mask:"no"` // "confirmed", "dismissed", "accepted" or "open"
	Note      string `json:"note"`
	Actor     string `json:"actor" mask:"no"`
	// Title and Place pin the finding as it was reported, since its id comes from an order of sessions that no seal covers.
	Title string `json:"title" mask:"no"`
	Place string `json:"place" mask:"no"`
	// Signer is the fingerprint of the key that seals the run again, if that is another server's.
	Signer string `json:"signer,omitempty" mask:"no"`
}

// Type implements Data.
func (FindingJudged) Type() Type { return "finding/judged" }
func init()                      { register[FindingJudged](Control, Outside) }

// SealedBy implements Amendment.
func (d FindingJudged) SealedBy() string { return d.Signer }

// Amender is who made an Amendment.
type Amender struct {
	Actor  string `json:"actor,omitempty" mask:"no"`
	Signer string `json:"signer,omitempty" mask:"no"` // as in FindingJudged
}

// SealedBy implements Amendment.
func (a Amender) SealedBy() string { return a.Signer }

// Pin names a finding as FindingJudged does.
type Pin struct {
	FindingID string `json:"findingId" mask:"no"`
	Title     string `json:"title" mask:"no"`
	Place     string `json:"place" mask:"no"`
}

// Wording is all that is said of a flaw.
type Wording struct {
	Claim
	Detail string `json:"detail"`
	Particulars
}

// FindingEdited gives a finding new words.
type FindingEdited struct {
	Pin
	Now Wording `json:"now"`
	Amender
}

// Type implements Data.
func (FindingEdited) Type() Type { return "finding/edited" }
func init()                      { register[FindingEdited](Control, Outside) }

// FindingAdded is a person's own finding.
type FindingAdded struct {
	Wording
	Amender
}

// Type implements Data.
func (FindingAdded) Type() Type { return "finding/added" }
func init()                     { register[FindingAdded](Control, Outside) }

// FindingMerged puts a finding under another or, with no Into, makes it stand alone again.
type FindingMerged struct {
	Pin
	Into string `json:"into,omitempty" mask:"no"`
	Amender
}

// Type implements Data.
func (FindingMerged) Type() Type { return "finding/merged" }
func init()                      { register[FindingMerged](Control, Outside) }

// Heading is what a run and its report are called.
type Heading struct {
	Project string `json:"project,omitempty"`
	Title   string `json:"title,omitempty"`
	Client  string `json:"client,omitempty"` // whom the work is for
}

// ReportEdited replaces the heading and the summary.
type ReportEdited struct {
	Heading
	Summary string `json:"summary,omitempty"`
	Amender
}

// Type implements Data.
func (ReportEdited) Type() Type { return "report/edited" }
func init()                     { register[ReportEdited](Control, Outside) }
