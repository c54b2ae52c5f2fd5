package chat

import (
	"encoding/json"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// reasoning collects a message's thoughts, and the fields that its server wants back.
type reasoning struct {
	content, plain streamedText
	unsent         strings.Builder
	details        []*detail
	extraContent   json.RawMessage
	size           int
}

// streamedText tells a field that came empty from one that did not come.
type streamedText struct {
	came bool
	text strings.Builder
}

func (s *streamedText) add(field json.RawMessage) (size int) {
	if len(field) == 0 || field[0] != '"' {
		return 0
	}
	s.came = true
	size, _ = s.text.WriteString(wire.Text(field))
	return size
}

// detail is an entry of reasoning_details. Its signature covers its whole text,
// so the fragments must go back as one entry.
type detail struct {
	fields        fields
	text, summary streamedText
}

func (r *reasoning) add(d *delta) {
	r.size += r.content.add(d.ReasoningContent) + r.plain.add(d.Reasoning)
	if wire.Present(d.ExtraContent) {
		r.extraContent = d.ExtraContent
		r.size += len(d.ExtraContent)
	}
	for _, piece := range d.Details {
		if len(r.details) == 0 || !r.details[len(r.details)-1].continuedBy(piece) {
			r.details = append(r.details, &detail{fields: fields{}})
		}
		r.size += r.details[len(r.details)-1].add(piece)
	}
}

func (r *reasoning) addUnsent(text string) {
	r.unsent.WriteString(text)
	r.size += len(text)
}

func (d *detail) continuedBy(piece fields) bool {
	return string(piece["type"]) == string(d.fields["type"]) && string(piece["index"]) == string(d.fields["index"]) &&
		!wire.Present(d.fields["data"]) && !wire.Present(d.fields["signature"])
}

func (d *detail) add(piece fields) (size int) {
	for key, value := range piece {
		if !wire.Present(d.fields[key]) {
			d.fields[key] = value
			size += len(value)
		}
	}
	return size + d.text.add(piece["text"]) + d.summary.add(piece["summary"])
}

func (d *detail) whole() fields {
	if d.text.came {
		d.fields["text"] = json.RawMessage(encode(d.text.text.String()))
	}
	if d.summary.came {
		d.fields["summary"] = json.RawMessage(encode(d.summary.text.String()))
	}
	return d.fields
}

func (r *reasoning) parts() []model.Reasoning {
	var parts []model.Reasoning
	if r.content.came {
		parts = append(parts, model.Reasoning{Kind: kindReasoningContent, Text: r.content.text.String()})
	}
	if r.plain.came {
		parts = append(parts, model.Reasoning{Kind: kindReasoning, Text: r.plain.text.String()})
	}
	if r.unsent.Len() > 0 {
		parts = append(parts, model.Reasoning{Kind: model.KindUnsent, Text: r.unsent.String()})
	}
	if len(r.details) > 0 {
		details := make([]fields, len(r.details))
		for i, d := range r.details {
			details[i] = d.whole()
		}
		parts = append(parts, model.Reasoning{Kind: model.KindDetails, Text: encode(details)})
	}
	if r.extraContent != nil {
		parts = append(parts, model.Reasoning{Kind: kindExtraContent, Text: string(r.extraContent)})
	}
	return parts
}
