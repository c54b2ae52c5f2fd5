package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
)

func installed(program string) bool {
	return slices.ContainsFunc(systemPath(), func(dir string) bool {
		path, err := filepath.EvalSymlinks(filepath.Join(dir, program))
		return err == nil && withinAny(programFolders, path)
	})
}

func TestOrdinaryCommandsWork(t *testing.T) {
	commands := []struct{ needs, script, want string }{
		{"sh", `[ "$(pwd)" = "$OUTPUT" ] && cat $WORKSPACE/file $SKILLS/file $DELEGATIONS/file | uniq -c | tr -d ' '`, "3original"},
		{"sh", `cd $WORKSPACE && grep -rn orig . && find . -name 'f*' | xargs wc -l`, "./file:1:original\n1 ./file"},
		{"sh", `echo one; echo two >&2; echo three > /dev/stderr; echo four > /dev/null; head -c 3 /dev/urandom | wc -c`, "one\ntwo\nthree\n3"},
		{"sh", `f=$(mktemp) && echo kept > $f && cat $f && echo home > ~/note && cat ~/note`, "kept\nhome"},
		{"sh", `cat; read line; echo $?`, "1"},
		{"sh", `yes | head -n 1`, "y"},
		{"sh", `echo 'echo ran' > run.sh && chmod +x run.sh && ./run.sh`, "ran"},
		{"sh", `touch new && touch -d @1000000000 new && chmod 640 new && cp -p new copy && stat -c '%a %Y' copy`, "640 1000000000"},
		{"sh", `cp -a $WORKSPACE tree && cp -p /etc/passwd . && ln -s file tree/link && touch -h tree/link && mv tree/file . && cat file`, "original"},
		{"tar", `mkdir in out && echo x > in/f && chmod 750 in/f && ln -s f in/l && tar c --owner=4321 -C in . | tar xp -C out && stat -Lc %a out/l`, "750"},
		{"timeout", `timeout 0.05 sleep 600; echo $?`, "124"},
		{"awk", `echo a b | awk '{print $2}'`, "b"},
		{"bash", "diff <(echo a) <(echo a) && cat <<< é | wc -m", "2"},
		{"git", `git init -q -b main repo && cd repo && echo x > f && git add f && git -c user.name=A -c user.email=a@example.com commit -qm first && git log --format=%s`, "first"},
		{"python3", `python3 -c 'import asyncio, shutil, subprocess; asyncio.run(asyncio.sleep(0)); shutil.copy2("/etc/passwd", "p"); subprocess.run(["echo", "python"])'`, "python"},
		{"node", `node -e 'console.log(require("child_process").execSync("echo node").toString())'`, "node"},
		{"javac", `echo 'class A { public static void main(String[] a) { System.out.println("java"); } }' > A.java && javac A.java && java A`, "java"},
		{"go", `go version | cut -c1-10`, "go version"},
	}
	each(t, everyOne, Limits{MemoryBytes: 512 << 20}, func(t *testing.T, box *Sandbox) {
		t.Parallel()
		s := newSite(t)
		for _, c := range commands {
			if installed(c.needs) {
				script := "PATH=" + strings.Join(systemPath(), ":") + "; " + c.script
				exit := s.run(t, box, script)
				assert.Equal(t, c.want, strings.TrimSpace(string(exit.Output.Head)), c.script)
				assert.Zero(t, exit.Status, c.script)
			}
		}
	})
}

func TestGitReadsAnotherUsersRepository(t *testing.T) {
	if os.Geteuid() != 0 || !installed("git") {
		t.Skip("needs git, and root to give a folder away")
	}
	each(t, everyOne, Limits{}, func(t *testing.T, box *Sandbox) {
		s := newSite(t)
		s.succeeds(t, unconfined(t), `cd $WORKSPACE && git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm first`)
		require.NoError(t, exec.Command("chown", "-R", "4321:4321", s.Workspace).Run())
		assert.Equal(t, "first\n", s.succeeds(t, box, `cd $WORKSPACE && git log --format=%s && git status --short`))
	})
}

func TestBubblewrapShowsVirtualPaths(t *testing.T) {
	out := newSite(t).succeeds(t, variant{kind: Bubblewrap}.open(t, Limits{}), `echo $PWD $WORKSPACE $OUTPUT $SKILLS $DELEGATIONS`)
	assert.Equal(t, "/output /workspace /output /skills /delegations\n", out)
}

func TestMountsMayHaveAnyName(t *testing.T) {
	each(t, everyOne, Limits{}, func(t *testing.T, box *Sandbox) {
		s := newSite(t)
		odd := s.root + "/--a b\n\xff"
		require.NoError(t, os.Rename(s.Workspace, odd))
		require.NoError(t, os.Symlink(odd, s.Workspace))
		s.Skills, s.Delegations = "", ""
		assert.Equal(t, "original\n", s.succeeds(t, box, `cat "$WORKSPACE/file"`))
	})
}

func TestWhatCannotRunIsAnError(t *testing.T) {
	each(t, everyOne, Limits{}, func(t *testing.T, box *Sandbox) {
		s := newSite(t)
		refused := func(code, script string, mounts Mounts) {
			t.Helper()
			_, err := box.Run(t.Context(), Command{Script: script, Mounts: mounts})
			require.Equal(t, code, fault.Code(err))
			assert.NotContains(t, err.Error(), s.root)
		}
		longest := ": " + strings.Repeat("x", maxScriptBytes-2)
		s.succeeds(t, box, longest)
		refused("command_invalid", longest+"x", s.Mounts)
		refused("command_invalid", "echo \x00", s.Mounts)

		absent, nested := s.Mounts, s.Mounts
		absent.Workspace = s.root + "/absent"
		refused("sandbox_failed", ":", absent)
		nested.Output = s.home
		refused("sandbox_failed", ":", nested)
		refused("sandbox_failed", ":", Mounts{})

		assert.Equal(t, 1, s.run(t, box, "false").Status)
		box.shell = "/usr/bin/no-such-shell"
		refused("sandbox_failed", ":", s.Mounts)
	})
}

func TestNewChoosesAKind(t *testing.T) {
	variant{kind: Bubblewrap}.open(t, Limits{})
	variant{kind: Landlock}.open(t, Limits{})
	chosen := func(want string) Kind {
		box, err := New(t.Context(), want, Limits{})
		require.NoError(t, err)
		return box.Kind()
	}
	for want, kind := range map[string]Kind{"": Bubblewrap, "auto": Bubblewrap, "bwrap": Bubblewrap, "landlock": Landlock, "none": None} {
		assert.Equal(t, kind, chosen(want), want)
	}
	_, err := New(t.Context(), "docker", Limits{})
	assert.Equal(t, "sandbox_invalid", fault.Code(err))

	bin := t.TempDir()
	t.Setenv("PATH", bin)
	assert.Equal(t, Landlock, chosen("auto"))
	_, err = New(t.Context(), "bubblewrap", Limits{})
	require.Equal(t, "sandbox_unavailable", fault.Code(err))
	assert.Contains(t, fault.From(err).Hint, "install the bubblewrap package")

	require.NoError(t, writeScript(bin+"/bwrap", "#!/bin/sh\necho 'bwrap: Unknown option --json-status-fd' >&2; exit 1\n"))
	assert.Equal(t, Landlock, chosen("auto"))
	_, err = New(t.Context(), "bubblewrap", Limits{})
	require.ErrorContains(t, err, "Unknown option")
	assert.Contains(t, fault.From(err).Hint, "newer bubblewrap")
}

func BenchmarkEmptyCommand(b *testing.B) {
	for _, kind := range []Kind{Bubblewrap, Landlock, None} {
		b.Run(string(kind), func(b *testing.B) {
			box, err := New(b.Context(), string(kind), Limits{})
			require.NoError(b, err)
			command := Command{Script: ":", Mounts: Mounts{Output: b.TempDir(), Scratch: b.TempDir()}}
			for b.Loop() {
				_, err := box.Run(b.Context(), command)
				require.NoError(b, err)
			}
		})
	}
}
