package review

import (
	"encoding/json"
	"io"
	"path"
	"path/filepath"

	"github.com/remit/remit/internal/base/fault"
)

// Render writes the reports as one document, in the format "md", "json" or "sarif".
func Render(w io.Writer, format string, reports []Report) error {
	switch format {
	case "md":
		_, err := io.WriteString(w, markdown(reports))
		return err
	case "json":
		return writeJSON(w, asJSON(reports))
	case "sarif":
		return writeJSON(w, asSARIF(reports))
	}
	return fault.New("usage", "%q is not a format of a review", format).WithHint("use md, json or sarif")
}

func writeJSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func asJSON(reports []Report) any {
	type entry struct {
		Report
		Incomplete bool `json:"incomplete"`
	}
	entries := make([]entry, len(reports))
	for i, r := range reports {
		entries[i] = entry{r, r.Incomplete()}
	}
	return struct {
		SchemaVersion int     `json:"schemaVersion"`
		Reports       []entry `json:"reports"`
	}{1, entries}
}

// locate gives a file of the bundle its path from where the review was asked for.
func (r Report) locate(file string) string {
	return path.Join(filepath.ToSlash(r.Path), file)
}
