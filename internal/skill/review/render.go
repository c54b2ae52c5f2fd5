package review

import (
	"io"
	"path"
	"path/filepath"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
)

// Render writes the reports as one document, in the format "md", "json" or "sarif".
func Render(w io.Writer, form string, reports []Report) error {
	switch form {
	case "md":
		_, err := io.WriteString(w, markdown(reports))
		return err
	case "json":
		return format.WriteJSON(w, asJSON(reports), "  ")
	case "sarif":
		return format.WriteJSON(w, asSARIF(reports), "  ")
	}
	return fault.New("usage", "%q is not a format of a review", form).WithHint("use md, json or sarif")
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
