package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// gitScript comes first on the PATH. In the workspace it points git at the repository; elsewhere it changes nothing.
const gitScript = `#!/bin/sh
PATH=${PATH#*%[1]s:}
if [ "$1" = -C ]; then cd "$2" || exit; shift 2; fi
here=$(pwd -P)/
case $here in "$WORKSPACE"/*)
	cd %[2]s"${here#"$WORKSPACE"}" || exit
	export GIT_DIR=%[1]s/repository GIT_WORK_TREE=%[3]s GIT_OBJECT_DIRECTORY=%[4]s
	case "$1 $* " in *" -- "*) ;; "status "*) set -- "$@" -- . ;; esac
esac
exec git "$@"
`

// repositoryMounts let git work where the history lies outside the workspace. Commands get its objects and
// a copy of its refs, and not its settings, which may hold credentials.
func (s *Sandbox) repositoryMounts(m Mounts) ([]Mount, error) {
	r := m.Repository
	if r == nil {
		return nil, nil
	}
	scratch, err := realFolder(m.Scratch)
	if err != nil {
		return nil, err
	}
	own := Mount{Path: "/git", Host: filepath.Join(scratch, "git"), OnPath: true}
	objects := Mount{Path: "/git-objects", Host: filepath.Join(r.Common, "objects")}
	files := Mount{Path: filepath.Join("/repository", r.Prefix), Host: filepath.Join(r.Top, r.Prefix), Writable: m.WorkspaceWritable}
	files.Hidden = inside(files.Host, realFolders(m.Hidden))
	if _, err := os.Stat(own.Host); err == nil {
		return []Mount{own, objects, files}, nil
	}
	draft, err := os.MkdirTemp(scratch, "git")
	if err != nil {
		return nil, err
	}
	quoted := func(path string) string { return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" }
	top := s.seen(Mount{Path: "/repository", Host: r.Top})
	script := fmt.Sprintf(gitScript, quoted(s.seen(own)), quoted(s.seen(files)), quoted(top), quoted(s.seen(objects)))
	if err := errors.Join(r.CopyTo(filepath.Join(draft, "repository")), os.WriteFile(filepath.Join(draft, "git"), []byte(script), 0o700)); err != nil {
		return nil, err
	}
	_ = os.Rename(draft, own.Host) // unless another command was first
	return []Mount{own, objects, files}, nil
}
