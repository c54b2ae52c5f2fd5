package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// remedy names the way out, for a kind whose probe failed with err.
func remedy(kind Kind, err error) string {
	if kind == Landlock {
		return "use Linux 5.13 or later with landlock in its lsm= list and seccomp notification allowed"
	}
	return bubblewrapRemedy(err, os.DirFS("/proc/sys"))
}

// bubblewrapRemedy goes by what bwrap said, and then by the kernel's settings, since bwrap
// has several messages for each of those.
func bubblewrapRemedy(err error, sysctl fs.FS) string {
	said := func(words string) bool { return strings.Contains(err.Error(), words) }
	is := func(setting, value string) bool {
		content, _ := fs.ReadFile(sysctl, strings.ReplaceAll(setting, ".", "/")) // most kernels lack some of them
		return strings.TrimSpace(string(content)) == value
	}
	switch {
	case errors.Is(err, errNoBwrap):
		return "install the bubblewrap package"
	case said("Unknown option"):
		return "install a newer bubblewrap"
	case said("setuid use of bubblewrap"):
		return "take the set-user-id bit off bwrap"
	case said("Can't mount proc"):
		return "run Remit where no part of /proc is masked, as it is in most containers"
	case is("user.max_user_namespaces", "0"):
		return "raise the sysctl user.max_user_namespaces, which is 0"
	case is("kernel.unprivileged_userns_clone", "0"):
		return "set the sysctl kernel.unprivileged_userns_clone to 1"
	case is("kernel.apparmor_restrict_unprivileged_userns", "1"):
		return `give bwrap an AppArmor profile with the rule "userns,", since AppArmor restricts user namespaces here`
	}
	return "let bwrap create user namespaces, which a container's profile may forbid"
}
