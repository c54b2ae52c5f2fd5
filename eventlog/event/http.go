package event

// The events of an agent's session that record what went through the gateway.

// Header is one line of a request or a response, as it was spelt.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Body is what is kept of one.
type Body struct {
	Digest string `json:"digest,omitempty" mask:"no"` // of the object with its start, masked
	Size   int64  `json:"size"`                       // as it travelled
	Cut    bool   `json:"cut,omitempty"`              // the object lacks its end
	// Packed is set if a response's object is still in its Content-Encoding, which could not be undone.
	Packed bool `json:"packed,omitempty"`
}

// TLS is what the gateway saw of a target's.
type TLS struct {
	Name    string `json:"name,omitempty"` // that was asked for
	Version string `json:"version" mask:"no"`
	Cipher  string `json:"cipher" mask:"no"`
	Chain   string `json:"chain" mask:"no"`   // the digest of its certificates, in PEM
	Problem string `json:"problem,omitempty"` // why they did not verify
}

// HTTPRequest is a request as its program made it, with the agreed headers. It is on disk before any of it is sent.
type HTTPRequest struct {
	Call    uint64   `json:"call"` // seq of the tool/call that made it
	Via     string   `json:"via" mask:"no"`
	Method  string   `json:"method"`
	URL     string   `json:"url"`
	Proto   string   `json:"proto"`
	Headers []Header `json:"headers,omitempty"`
	Body    Body     `json:"body,omitzero"`
	Address string   `json:"address,omitempty" mask:"no"`
	TLS     *TLS     `json:"tls,omitempty"`
	Secrets []string `json:"secrets,omitempty" mask:"no"` // that were put in for their stand-ins
	// Approval is the seq of the approval/requested that held it.
	Approval uint64   `json:"approval,omitempty"`
	Refused  *Failure `json:"refused,omitempty"` // why it was not sent
}

// Type implements Data.
func (HTTPRequest) Type() Type { return "http/request" }
func init()                    { register[HTTPRequest]() }

func (r HTTPRequest) objects() []string {
	if r.TLS == nil {
		return []string{r.Body.Digest}
	}
	return []string{r.Body.Digest, r.TLS.Chain}
}

// HTTPResponse closes an HTTPRequest that was sent. One that a kill cut off has none.
type HTTPResponse struct {
	Request uint64   `json:"request"`          // its seq
	Status  int      `json:"status,omitempty"` // absent if nothing was answered
	Reason  string   `json:"reason,omitempty"`
	Proto   string   `json:"proto,omitempty"`
	Headers []Header `json:"headers,omitempty"`
	Body    Body     `json:"body,omitzero"`
	Sent    int64    `json:"sent,omitempty"` // the size of the request's body, if that was cut
	WaitMS  float64  `json:"waitMs"`         // until its headers
	TotalMS float64  `json:"totalMs"`
	Error   string   `json:"error,omitempty"` // why it is not whole
}

// Type implements Data.
func (HTTPResponse) Type() Type          { return "http/response" }
func init()                              { register[HTTPResponse]() }
func (r HTTPResponse) objects() []string { return []string{r.Body.Digest} }

// SocketMessage is a frame of data on a WebSocket. One that goes to the target is on disk before it is sent.
type SocketMessage struct {
	Request  uint64 `json:"request"` // seq of the http/request that opened it
	Received bool   `json:"received,omitempty"`
	Binary   bool   `json:"binary,omitempty"`
	Body     Body   `json:"body"`
}

// Type implements Data.
func (SocketMessage) Type() Type          { return "http/message" }
func init()                               { register[SocketMessage]() }
func (m SocketMessage) objects() []string { return []string{m.Body.Digest} }
