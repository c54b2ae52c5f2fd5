package terminal

import (
	"cmp"
	"strings"

	"github.com/remit/remit/internal/service"
)

// Integrations prints them as a table.
func (c *Screen) Integrations(list service.IntegrationList) {
	if WarnOf(c, list.Warnings); len(list.Integrations) == 0 {
		c.Err.Line(`No integrations yet. They are declared under "integrations" in config.yaml.`)
		return
	}
	var rows [][]cell
	for _, i := range list.Integrations {
		state := cell{green, "available"}
		if !i.Available {
			state = cell{red, "missing"}
		}
		rows = append(rows, []cell{{bold, i.Name}, state, {plain, i.Pack}, {plain, Brief(strings.Join(i.Agents, ", "), 40)}, {plain, Brief(cmp.Or(i.Problem, i.Description), 80)}})
	}
	c.Out.table([]string{"INTEGRATION", "STATUS", "PACK", "AGENTS", "DESCRIPTION"}, rows)
}
