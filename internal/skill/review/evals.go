package review

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/scan"
)

const (
	// evalsFolder holds the cases by which an author tries the skill. A review runs none of them.
	evalsFolder = "evals"
	// maxEvalsBytes bounds a file, whose cases take more memory than their JSON does.
	maxEvalsBytes = 1 << 20
)

var (
	ruleEvalsInvalid = scan.Rule{
		ID: "evals-invalid", Severity: scan.Low,
		Summary: "The file of evals is not valid JSON.", Remedy: "Mend it, or remove it.",
	}
	ruleEvalsInput = scan.Rule{
		ID: "evals-input-missing", Severity: scan.Low,
		Summary: "A case names an input that is not in the bundle.", Remedy: "Add the file, or give its path from the skill's folder.",
	}
)

// Evals counts the cases in the JSON files directly below evals/.
type Evals struct {
	Cases int `json:"cases"`
	// Those that say whether a model should choose the skill.
	ShouldTrigger    int `json:"shouldTrigger"`
	ShouldNotTrigger int `json:"shouldNotTrigger"`
}

type evalCase struct {
	ShouldTrigger json.RawMessage `json:"should_trigger"`
	Files         []string        `json:"files"`
}

// checkEvals also says which files it did not read.
func checkEvals(b bundle.Bundle, found *findings) (evals Evals, unread []string) {
	for _, f := range b {
		if path.Dir(f.Path) != evalsFolder || path.Ext(f.Path) != ".json" {
			continue
		}
		if len(f.Content) > maxEvalsBytes {
			unread = append(unread, scan.Path(f.Path)+": its cases are not counted, since it is larger than 1 MiB")
			continue
		}
		text, _ := textfile.Decode(f.Content)
		cases, err := evalCases([]byte(text))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			before := text[:max(0, min(int(syntax.Offset), len(text))-1)]
			found.add(ruleEvalsInvalid, f.Path, 1+strings.Count(before, "\n"), "")
		}
		for _, c := range cases {
			evals.count(c)
			for _, input := range c.Files {
				if input != "" && !holds(b, path.Clean(input)) && !holds(b, path.Join(evalsFolder, input)) {
					found.add(ruleEvalsInput, f.Path, 0, input)
				}
			}
		}
	}
	return evals, unread
}

// evalCases reads a list, alone or under "evals" or "cases". Authors add shapes of their
// own, so a value of another type is passed over, and only a syntax error matters.
func evalCases(data []byte) ([]evalCase, error) {
	var file struct{ Evals, Cases []evalCase }
	var err error
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		err = json.Unmarshal(data, &file.Cases)
	} else {
		err = json.Unmarshal(data, &file)
	}
	return append(file.Evals, file.Cases...), err
}

func (e *Evals) count(c evalCase) {
	switch e.Cases++; string(c.ShouldTrigger) {
	case "true":
		e.ShouldTrigger++
	case "false":
		e.ShouldNotTrigger++
	}
}

func (e Evals) summary() string {
	switch {
	case e.Cases == 0:
		return ""
	case e.ShouldTrigger+e.ShouldNotTrigger == 0:
		return fmt.Sprintf("%d, not run", e.Cases)
	}
	return fmt.Sprintf("%d, not run; %d should trigger the skill, and %d should not", e.Cases, e.ShouldTrigger, e.ShouldNotTrigger)
}
