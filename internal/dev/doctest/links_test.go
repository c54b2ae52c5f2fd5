package doctest_test

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/remit/remit/internal/dev/doctest"
)

var (
	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	quoted      = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksResolve(t *testing.T) {
	prose := func(page string) string { return fenced.ReplaceAllString(doctest.Read(t, page), "") }
	for _, page := range doctest.Pages(t) {
		for _, l := range link.FindAllStringSubmatch(quoted.ReplaceAllString(prose(page), ""), -1) {
			target := page
			if l[1] != "" {
				target = path.Join(path.Dir(page), l[1])
			}
			if _, err := os.Stat(doctest.Path(t, target)); !assert.NoError(t, err, page) || l[2] == "" {
				continue
			}
			var anchors []string
			for _, h := range heading.FindAllStringSubmatch(prose(target), -1) {
				anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, l[2], "%s links to %s", page, target)
		}
		if page != "README.md" && !strings.Contains(prose("README.md"), "]("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
}

func TestTheTasksThatTheManualShowsExist(t *testing.T) {
	tasks := doctest.Read(t, "Taskfile.yml")
	for _, page := range doctest.Pages(t) {
		for _, task := range regexp.MustCompile(`\./task ([a-z][a-z-]*)`).FindAllStringSubmatch(doctest.Read(t, page), -1) {
			if !strings.Contains(tasks, "\n  "+task[1]+":\n") {
				t.Errorf("%s shows %q, which is no task", page, task[0])
			}
		}
	}
}
