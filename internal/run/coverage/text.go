package coverage

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/run/finding"
)

// Sum is the coverage in a sentence or two.
func (c Coverage) Sum() string {
	var parts []string
	if !c.Known {
		parts = append(parts, "The record has no list of the workspace's files, so it is unknown which were read.")
	} else if c.Files > 0 {
		parts = append(parts, fmt.Sprintf("Of %s, %d read whole, %d read in part, %d only searched and %d untouched.",
			format.Count(c.Files, "file"), len(c.Read), len(c.Partly), len(c.Searched), len(c.Unread)-len(c.Searched)))
	}
	if total, missed := c.Described(); total > 0 {
		parts = append(parts, fmt.Sprintf("Of %s in the OpenAPI description, %d requested and %d not.", format.Count(total, "operation"), total-len(missed), len(missed)))
	} else if len(c.Endpoints) > 0 {
		parts = append(parts, format.Count(len(c.Endpoints), "endpoint")+" requested, with no OpenAPI description to compare.")
	}
	return strings.Join(parts, " ")
}

const maxListed = 60

// Brief is the coverage of a folder, for an agent.
func (c Coverage) Brief(folder string) string {
	under := strings.TrimPrefix(strings.TrimPrefix(path.Clean("/"+finding.InWorkspace(folder+"/"))+"/", "/"), "/")
	text := c.Sum()
	list := func(title string, lines []string) {
		if len(lines) > maxListed {
			lines = append(lines[:maxListed:maxListed], fmt.Sprintf("and %d more", len(lines)-maxListed))
		}
		if len(lines) > 0 {
			text += "\n" + title + "\n- " + strings.Join(lines, "\n- ")
		}
	}
	unread := slices.DeleteFunc(slices.Clone(c.Unread), func(file string) bool { return !strings.HasPrefix(file, under) })
	if len(unread) > maxListed {
		var lines []string
		for _, f := range c.Folders(under) {
			lines = append(lines, fmt.Sprintf("%s %d of %d", f.Path, f.Searched+f.Untouched, f.Read+f.Partly+f.Searched+f.Untouched))
		}
		list("Not read, by folder:", lines)
	} else {
		list("Not read:", unread)
	}
	_, missed := c.Described()
	list("Not requested:", missed)
	for _, status := range []string{"skipped", "lead", "checked"} {
		var lines []string
		for _, n := range c.Notes {
			if n.Status == status {
				lines = append(lines, n.Delegation+": "+n.What)
			}
		}
		list("Noted by agents as "+status+":", lines)
	}
	return text
}
