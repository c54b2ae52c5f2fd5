package event

// Claim is what an agent says is wrong.
type Claim struct {
	Title    string `json:"title"`
	Severity string `json:"severity" mask:"no"`
	Place    string `json:"place"`
	CWE      string `json:"cwe"`
	Remedy   string `json:"remedy"`
}

// Particulars are what a claim may have besides its detail.
type Particulars struct {
	Impact string `json:"impact,omitempty"`
	Steps  string `json:"steps,omitempty"`          // to reproduce it
	CVSS   string `json:"cvss,omitempty" mask:"no"` // a vector of version 3.1 or 4.0
	OWASP  string `json:"owasp,omitempty"`
}

// The kinds of Evidence.
const (
	InFile    = "file"
	InRequest = "request"
	InOutput  = "output"
)

// Evidence is what an agent pointed at, and Remit fetched.
type Evidence struct {
	Kind  string `json:"kind" mask:"no"` // "file", "request" or "output"
	Quote string `json:"quote" mask:"no"`
	// Path and Line are where a file's Quote begins in the workspace.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// Request is a delegation and the seq of its http/request, as D-001:17.
	Request string `json:"request,omitempty" mask:"no"`
	// Result is the seq of the tool/result that has an output's Quote. Tool and Arguments repeat its call.
	Result    uint64 `json:"result,omitempty"`
	Tool      string `json:"tool,omitempty" mask:"no"`
	Arguments string `json:"arguments,omitempty" mask:"no"`
}

// FindingReported is a claim with its evidence, in the session that made it.
type FindingReported struct {
	Claim
	Detail string `json:"detail"`
	Particulars
	Fingerprint string     `json:"fingerprint,omitempty" mask:"no"`
	Call        uint64     `json:"call,omitempty"` // seq of its tool/call
	Evidence    []Evidence `json:"evidence,omitempty"`
	// Quote, Result, Tool and Arguments are the one piece of evidence of format 1, an output.
	Quote     string `json:"quote,omitempty" mask:"no"`
	Result    uint64 `json:"result,omitempty"`
	Tool      string `json:"tool,omitempty" mask:"no"`
	Arguments string `json:"arguments,omitempty" mask:"no"`
}

// Type implements Data.
func (FindingReported) Type() Type { return "finding/reported" }
func init()                        { register[FindingReported]() }

// Cited returns its evidence, in either format.
func (d FindingReported) Cited() []Evidence {
	if len(d.Evidence) > 0 {
		return d.Evidence
	}
	return []Evidence{{Kind: InOutput, Quote: d.Quote, Result: d.Result, Tool: d.Tool, Arguments: d.Arguments}}
}

// FindingAssessed is another agent's verdict on a finding, in that agent's session.
type FindingAssessed struct {
	FindingID string `json:"findingId" mask:"no"`
	Verdict   string `json:"verdict" mask:"no"` // "holds", "refuted", "unsure" or, in a retest, "fixed"
	Reason    string `json:"reason"`
	// Severity and DuplicateOf are proposals.
	Severity    string     `json:"severity,omitempty" mask:"no"`
	DuplicateOf string     `json:"duplicateOf,omitempty" mask:"no"`
	Call        uint64     `json:"call"` // seq of its tool/call
	Evidence    []Evidence `json:"evidence,omitempty"`
}

// Type implements Data.
func (FindingAssessed) Type() Type { return "finding/assessed" }
func init()                        { register[FindingAssessed]() }

// CoverageNoted is an agent's own word on a part of its work.
type CoverageNoted struct {
	Status string `json:"status" mask:"no"` // "checked", "skipped" or "lead"
	What   string `json:"what"`
}

// Type implements Data.
func (CoverageNoted) Type() Type { return "coverage/noted" }
func init()                      { register[CoverageNoted]() }

// ReportDrafted is an agent's summary for the report. The latest holds.
type ReportDrafted struct {
	Summary string `json:"summary"`
}

// Type implements Data.
func (ReportDrafted) Type() Type { return "report/drafted" }
func init()                      { register[ReportDrafted]() }

// FindingsCarried brings into a retest the findings that it is to check.
type FindingsCarried struct {
	From     string    `json:"from" mask:"no"`           // the run
	Tree     string    `json:"tree,omitempty" mask:"no"` // of that run's workspace
	Last     int       `json:"last"`                     // the number of that run's last id
	Findings []Carried `json:"findings"`
	// Known is set if they are not to be checked, and only what a forked agent could see.
	Known bool `json:"known,omitempty"`
}

// Type implements Data.
func (FindingsCarried) Type() Type { return "finding/carried" }
func init()                        { register[FindingsCarried](Control) }

// Carried is a finding as it last stood.
type Carried struct {
	ID string `json:"id" mask:"no"`
	Claim
	Detail string `json:"detail,omitempty"`
	Particulars
	Fingerprint string `json:"fingerprint" mask:"no"`
	Status      string `json:"status" mask:"no"`
	Note        string `json:"note,omitempty"`
	Actor       string `json:"actor,omitempty" mask:"no"`
	Origin      string `json:"origin" mask:"no"`  // the run that first had it
	Earlier     string `json:"earlier,omitempty"` // its evidence, as text
}
